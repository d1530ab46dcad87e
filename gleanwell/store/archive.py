"""The archive: WARC records, each a Zstandard frame of its own, in a folder or in S3."""

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Protocol

import zstandard

from gleanwell.schemas.documents import Document
from gleanwell.schemas.runs import Location
from gleanwell.settings import Settings
from gleanwell.store.database import StoreError
from gleanwell.store.upkeep.privacy import make_private

# Compression is a large share of a page's cost, and higher levels gain only a few percent on HTML.
LEVEL = 1


class Volume(Protocol):
    def append(self, folder: str, writer: str, data: bytes) -> tuple[str, int]:
        """Store the data durably, and give its segment and offset."""

    def read(self, location: Location) -> bytes: ...

    def put(self, segment: str, content: IO[bytes]) -> None: ...

    def delete(self, folder: str) -> None: ...


class Archive:
    def __init__(self, address: str, settings: Settings | None = None) -> None:
        self.address = address
        self.volume: Volume
        if address.startswith("s3://"):
            from gleanwell.store.bucket import Bucket

            self.volume = Bucket(address, settings)
        else:
            self.volume = _Folder(Path(address).expanduser())

    def write(self, run_id: int, writer: str, documents: Sequence[Document]) -> list[Location]:
        """The documents are durable when this returns."""
        if not documents:
            return []
        compressor = zstandard.ZstdCompressor(level=LEVEL, write_checksum=True)
        frames = [compressor.compress(_record(document)) for document in documents]
        segment, offset = self.volume.append(f"run-{run_id}", writer, b"".join(frames))
        locations = []
        for frame in frames:
            locations.append(Location(segment, offset, len(frame)))
            offset += len(frame)
        return locations

    def read(self, location: Location) -> Document:
        try:
            return _document(zstandard.decompress(self.volume.read(location)))
        except zstandard.ZstdError:
            raise StoreError(f"The archive's {location.segment} is damaged.", "Run the task again.") from None

    def delete(self, run_id: int) -> None:
        self.volume.delete(f"run-{run_id}")


class _Folder:
    """One growing file for each worker of a run. Bytes that a crash leaves at its end are never pointed to."""

    def __init__(self, root: Path) -> None:
        self._root = root
        make_private(root)

    def append(self, folder: str, writer: str, data: bytes) -> tuple[str, int]:
        segment = f"{folder}/{writer}.warc.zst"
        path = self._root / segment
        with self._explained("written", "Free some space or correct the permissions, and run the command again."):
            self._make_folder(path.parent)
            with path.open("ab") as file:
                offset = file.tell()
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if offset == 0:
                _sync_folder(path.parent)
                _sync_folder(self._root)
        return segment, offset

    def read(self, location: Location) -> bytes:
        advice = "Check GLEANWELL_ARCHIVE, or run the task again."
        with self._explained("read", advice), (self._root / location.segment).open("rb", buffering=0) as file:
            file.seek(location.offset)
            return file.read(location.length)

    def put(self, segment: str, content: IO[bytes]) -> None:
        with self._explained("written", "Free some space or correct the permissions, and run the command again."):
            self._make_folder((path := self._root / segment).parent)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)

    def _make_folder(self, folder: Path) -> None:
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            make_private(self._root)

    def delete(self, folder: str) -> None:
        if (self._root / folder).exists():
            with self._explained("pruned", "Correct the permissions."):
                shutil.rmtree(self._root / folder)

    @contextmanager
    def _explained(self, verb: str, advice: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"The archive {self._root} cannot be {verb}: {error.strerror}.", advice) from error


def _sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _record(document: Document) -> bytes:
    # A session's cookie is as good as a password.
    headers = "".join(
        f"{name}: {'REDACTED' if name == 'set-cookie' else _one_line(value)}\r\n"
        for name, value in document.headers.items()
    )
    head = f"HTTP/1.1 {document.status} \r\n{headers}\r\n".encode(errors="replace")
    warc = (
        "WARC/1.1\r\nWARC-Type: response\r\n"
        f"WARC-Record-ID: <urn:uuid:{uuid.uuid4()}>\r\n"
        f"WARC-Date: {document.fetched_at.astimezone(UTC).isoformat().removesuffix('+00:00')}Z\r\n"
        f"WARC-Target-URI: {_one_line(document.url)}\r\n"
        "Content-Type: application/http; msgtype=response\r\n"
        f"Content-Length: {len(head) + len(document.body)}\r\n\r\n"
    )
    return b"".join((warc.encode(errors="replace"), head, document.body, b"\r\n\r\n"))


def _document(record: bytes) -> Document:
    warc, head, rest = record.split(b"\r\n\r\n", 2)
    fields = _fields(warc)
    status = int(head.split(b" ", 2)[1])
    fetched_at = datetime.fromisoformat(fields["WARC-Date"])
    return Document(fields["WARC-Target-URI"], rest[:-4], status, _fields(head), fetched_at)


def _fields(block: bytes) -> dict[str, str]:
    return {name: value for name, _, value in (line.partition(": ") for line in block.decode().split("\r\n")[1:])}


def _one_line(text: str) -> str:
    return text.replace("\r", " ").replace("\n", " ")
