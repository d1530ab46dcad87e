"""Reads documents: small ones at once, others in a thread, and in a long run in a process that runs this module."""

import asyncio
import gc
import os
import pickle
import socket
import struct
import subprocess
import sys
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from operator import attrgetter
from typing import Any, NamedTuple

from gleanwell.collectors.chain import Chain
from gleanwell.collectors.results import Results
from gleanwell.schemas.documents import Document, Request, Visit
from gleanwell.schemas.frontier import Claim, Lead, Result
from gleanwell.schemas.runs import Run

# About what it costs to start a process. A run that has spent as much on reading is likely to gain from one.
APART_AFTER_SECONDS = 0.5
# Waking the other process costs as much as half a page, so pages go in parcels: one being read, and one next in line.
PARCELS_AWAY = 2
# A page of this size holds up the event loop for a few milliseconds at most.
QUICK_BYTES = 128 * 1024
_LENGTH = struct.Struct("!Q")
# Several times quicker than the way in which dataclasses with slots pickle themselves.
_BY_ARGUMENTS: Any = {
    kind: lambda value, arguments=attrgetter(*kind.__slots__): (type(value), arguments(value))
    for kind in (Request, Document, Lead, Result)
}


class _Asked(NamedTuple):
    claim: Claim
    document: Document
    answer: asyncio.Future[Result | None]


class Reader:
    """Whatever the second process does not answer is read in the thread, so errors are raised in this process."""

    def __init__(self, chain: Chain, run: Run, results: Results, counters: Counter[str]) -> None:
        self._chain, self._run, self._results, self._counters = chain, run, results, counters
        self._thread = ThreadPoolExecutor(1, "gleanwell-reader")
        self._seconds, self._in_thread = 0.0, 0
        self._has_browser = any(link.browser for link in chain.links.values())
        # An incremental run asks the store about each page, and is short.
        self._may_part = not run.incremental and _cores() > 1
        self._conversation: asyncio.Task[None] | None = None
        self._outgoing: asyncio.StreamWriter | None = None
        self._gathered: list[_Asked] = []
        self._away: deque[list[_Asked]] = deque()

    async def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        if self._conversation:
            self._conversation.cancel()
            with suppress(asyncio.CancelledError):
                await self._conversation

    async def document(self, claim: Claim, document: Document) -> Result:
        if self._outgoing:
            answer: asyncio.Future[Result | None] = asyncio.Future()
            self._gathered.append(_Asked(claim, document, answer))
            self._send(self._outgoing)
            if result := await answer:
                self._counters["pages_read_apart"] += 1
                result.document = document
                return result
        elif self._may_part and self._seconds > APART_AFTER_SECONDS:
            self._may_part, self._conversation = False, asyncio.create_task(self._converse())
        if not self._in_thread and self._is_quick(claim, document):
            return self._read_here(claim, document)
        self._in_thread += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(self._read_here, claim, document))
        finally:
            self._in_thread -= 1

    def _is_quick(self, claim: Claim, document: Document) -> bool:
        """Reading one small detail page takes hardly longer than handing it to the thread would."""
        link = self._chain.links[claim.lead.stage]
        is_plain = link.stage.type == "detail" and not (self._run.incremental or self._has_browser)
        return is_plain and len(document.body) < QUICK_BYTES and "html" in document.headers.get("content-type", "")

    async def visit(self, claim: Claim, visit: Visit, *, cut_by_sample: bool) -> list[Result]:
        reading = self._thread.submit(self._results.of_visit, claim, visit, cut_by_sample=cut_by_sample)
        return await asyncio.wrap_future(reading)

    def _read_here(self, claim: Claim, document: Document) -> Result:
        started = time.thread_time()
        result = self._results.of_document(claim, document)
        self._seconds += time.thread_time() - started
        return result

    def _send(self, outgoing: asyncio.StreamWriter) -> None:
        if self._gathered and len(self._away) < PARCELS_AWAY and not outgoing.is_closing():
            parcel, self._gathered = self._gathered, []
            self._away.append(parcel)
            outgoing.write(_frame((self._results.reach, [(each.claim, each.document) for each in parcel])))

    async def _converse(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs, suppress(OSError, asyncio.IncompleteReadError):
            process = start_module(__name__, stdin=theirs, stderr=subprocess.DEVNULL)
            theirs.close()
            try:
                await self._listen(*await asyncio.open_connection(sock=ours))
            finally:
                process.kill()
                process.wait()

    async def _listen(self, incoming: asyncio.StreamReader, outgoing: asyncio.StreamWriter) -> None:
        try:
            outgoing.write(_frame((self._chain.config, self._run)))
            await _receive(incoming)
            self._outgoing = outgoing
            while True:
                results = await _receive(incoming)
                for asked, result in zip(self._away.popleft(), results, strict=True):
                    _settle(asked.answer, result)
                self._send(outgoing)
        finally:
            self._outgoing = None
            outgoing.transport.abort()
            for parcel in (*self._away, self._gathered):
                for asked in parcel:
                    _settle(asked.answer, None)


def start_module(name: str, *arguments: str, **streams: Any) -> subprocess.Popen[bytes]:
    """A process that imports what this one would, and that Ctrl-C does not reach, since this one ends it."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-P", "-m", name, *arguments], env=environment, process_group=0, **streams)


def _cores() -> int:
    """Those that this process may use, which in a container can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _settle(answer: asyncio.Future[Result | None], result: Result | None) -> None:
    if not answer.done():
        answer.set_result(result)


def _frame(message: object) -> bytes:
    pickler = pickle.Pickler(data := BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = _BY_ARGUMENTS
    pickler.dump(message)
    return _LENGTH.pack(data.tell()) + data.getbuffer()


async def _receive(incoming: asyncio.StreamReader) -> Any:
    (length,) = _LENGTH.unpack(await incoming.readexactly(_LENGTH.size))
    return pickle.loads(await incoming.readexactly(length))


def _serve(channel: socket.socket) -> None:
    """Ends when the socket closes, which it does even if the run is killed."""
    incoming = channel.makefile("rb")

    def receive() -> Any:
        header = incoming.read(_LENGTH.size)
        return pickle.loads(incoming.read(*_LENGTH.unpack(header))) if header else sys.exit()

    config, run = receive()
    results = Results(Chain(config, run), run, None)
    gc.freeze()
    channel.sendall(_frame("ready"))
    while True:
        results.reach, parcel = receive()
        read = [results.of_document(claim, document) for claim, document in parcel]
        for result in read:
            result.document = None
        channel.sendall(_frame(read))


if __name__ == "__main__":
    _serve(socket.socket(fileno=sys.stdin.fileno()))
