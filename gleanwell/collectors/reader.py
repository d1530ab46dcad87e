"""Reads documents away from the event loop: in a thread, or in a long run in a process that runs this module."""

import asyncio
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
from typing import Any

from gleanwell.collectors.chain import Chain
from gleanwell.collectors.results import Results
from gleanwell.schemas.documents import Document, Visit
from gleanwell.schemas.frontier import Claim, Result
from gleanwell.schemas.runs import Run

# About what it costs to start a process. A run that has spent as much on reading is likely to gain from one.
APART_AFTER_SECONDS = 0.5
_LENGTH = struct.Struct("!Q")


class Reader:
    """Whatever the second process does not answer is read in the thread, so errors are raised in this process."""

    def __init__(self, chain: Chain, run: Run, results: Results, counters: Counter[str]) -> None:
        self._chain, self._run, self._results, self._counters = chain, run, results, counters
        self._thread = ThreadPoolExecutor(1, "gleanwell-reader")
        self._thread_seconds = 0.0
        # An incremental run asks the store about each page, and is short.
        self._may_part = not run.incremental and (os.cpu_count() or 1) > 1
        self._conversation: asyncio.Task[None] | None = None
        self._outgoing: asyncio.StreamWriter | None = None
        self._awaited: deque[asyncio.Future[Result | None]] = deque()

    async def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        if self._conversation:
            self._conversation.cancel()
            with suppress(asyncio.CancelledError):
                await self._conversation

    async def document(self, claim: Claim, document: Document) -> Result:
        if self._outgoing:
            answer: asyncio.Future[Result | None] = asyncio.Future()
            self._awaited.append(answer)
            self._outgoing.write(_frame((self._results.reach, claim, document)))
            if result := await answer:
                self._counters["pages_read_apart"] += 1
                result.document = document
                return result
        elif self._may_part and self._thread_seconds > APART_AFTER_SECONDS:
            self._may_part, self._conversation = False, asyncio.create_task(self._converse())
        return await asyncio.wrap_future(self._thread.submit(self._read_here, claim, document))

    async def visit(self, claim: Claim, visit: Visit, *, cut_by_sample: bool) -> list[Result]:
        reading = self._thread.submit(self._results.of_visit, claim, visit, cut_by_sample=cut_by_sample)
        return await asyncio.wrap_future(reading)

    def _read_here(self, claim: Claim, document: Document) -> Result:
        result = self._results.of_document(claim, document)
        self._thread_seconds = time.thread_time()
        return result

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
                result = await _receive(incoming)
                _settle(self._awaited.popleft(), result)
        finally:
            self._outgoing = None
            outgoing.transport.abort()
            for answer in self._awaited:
                _settle(answer, None)


def start_module(name: str, *arguments: str, **streams: Any) -> subprocess.Popen[bytes]:
    """A process that imports what this one would, and that Ctrl-C does not reach, since this one ends it."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-P", "-m", name, *arguments], env=environment, process_group=0, **streams)


def _settle(answer: asyncio.Future[Result | None], result: Result | None) -> None:
    if not answer.done():
        answer.set_result(result)


def _frame(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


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
    channel.sendall(_frame("ready"))
    while True:
        results.reach, claim, document = receive()
        result = results.of_document(claim, document)
        result.document = None
        channel.sendall(_frame(result))


if __name__ == "__main__":
    _serve(socket.socket(fileno=sys.stdin.fileno()))
