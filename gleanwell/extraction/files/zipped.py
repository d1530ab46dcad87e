"""Reads a zip file as one file that has the tables and the text of all that it holds."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePosixPath

from gleanwell.extraction.files.limits import ZIP_BYTES, ZIP_FILES
from gleanwell.extraction.tables import FileContent
from gleanwell.schemas.errors import Unreadable

_READABLE = (".pdf", ".xlsx", ".xlsm", ".xls", ".ods", ".docx", ".csv", ".tsv")


@contextmanager
def opened_zip(body: bytes) -> Iterator[zipfile.ZipFile]:
    """Within the limits. No member gives more than the size that it states, so those sizes can be trusted."""
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > ZIP_BYTES:
                raise Unreadable(
                    f"Unpacked, the file is larger than the limit of {ZIP_BYTES // 2**20} MB.", "Ask for its parts."
                )
            if any(member.flag_bits & 1 for member in members):
                raise Unreadable("The zip file is locked with a password.", "Ask its publisher for an open one.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise Unreadable(f"The file cannot be unpacked: {error}.", "Try again later, or tell its publisher.") from None


def read_zip(body: bytes, read: Callable[[bytes], FileContent]) -> FileContent:
    """Each table is named after its file. A file that cannot be read fails the whole only if others like it can."""
    contents: dict[PurePosixPath, FileContent] = {}
    failures: dict[PurePosixPath, Unreadable] = {}
    with opened_zip(body) as archive:
        members = [each for each in archive.infolist() if _is_readable(PurePosixPath(each.filename))]
        if len(members) > ZIP_FILES:
            raise Unreadable(f"The zip file holds more than the limit of {ZIP_FILES} files.", "Ask for its parts.")
        for member in members:
            try:
                contents[PurePosixPath(member.filename)] = read(archive.read(member))
            except Unreadable as error:
                failures[PurePosixPath(member.filename)] = error
    for path, failure in failures.items():
        if not contents or any(path.suffix.lower() == other.suffix.lower() for other in contents):
            raise Unreadable(f"In the zip file, {path} cannot be read. {failure.cause}", failure.advice)
    if not contents:
        raise Unreadable("The zip file holds no PDF, workbook, Word document or CSV file.", "Look at what it holds.")
    tables = [
        replace(table, name=f"{path}: {table.name}" if table.name else str(path))
        for path, content in contents.items()
        for table in content.tables
    ]
    labels = {label: value for content in reversed(contents.values()) for label, value in content.labels.items()}
    return FileContent("zip", tables, "\n\n".join(content.text for content in contents.values()), labels)


def _is_readable(path: PurePosixPath) -> bool:
    """macOS and Office leave files of their own beside the real ones."""
    return path.suffix.lower() in _READABLE and not path.name.startswith(("._", "~$"))
