"""Puts a file of rows in its place: on disk, in S3 or on standard output. An old one gives way only to a whole one."""

import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.sinks import FileSink
from gleanwell.sinks.formats import WRITERS
from gleanwell.sinks.shipment import Shipment, SinkError, missing_extra
from gleanwell.sinks.targets import STANDARD_OUTPUT

_MEND = "Nothing in the store is lost. Mend that, and export again."


def send(sink: FileSink, shipment: Shipment) -> None:
    write, path = WRITERS[sink.format], sink.path.replace("{run}", str(shipment.run))
    if path == STANDARD_OUTPUT:
        try:
            write(shipment, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            raise  # The reader has all that it wants, and the command line ends quietly.
        except OSError as error:
            raise SinkError(f"Standard output cannot be written: {error.strerror}.", _MEND) from error
    elif path.startswith("s3://"):
        from gleanwell.store.bucket import Bucket

        folder, _, name = path.rpartition("/")
        with tempfile.TemporaryFile() as file:
            write(shipment, file)
            file.seek(0)
            Bucket(folder).put(name, file)
    else:
        with replacing(Path(path)) as file:
            write(shipment, file)


def check_writable(sink: FileSink) -> None:
    if sink.format == "parquet" and not find_spec("pyarrow"):
        raise missing_extra("Parquet", "pyarrow")
    if sink.path != STANDARD_OUTPUT and not sink.path.startswith("s3://"):
        path = Path(sink.path)
        folder = next(parent for parent in path.parents if parent.exists())
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise UsageError(f"{path} cannot be written.", "Name a file in a folder that you can write to.")


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            # A pipe or a device is written to, not replaced.
            with path.open("wb") as file:
                yield file
            return
        try:
            draft.touch(mode)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SinkError(f"{path} cannot be written: {error.strerror}.", _MEND) from error
