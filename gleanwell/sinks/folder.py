"""Saves the files that a run's file stage read, with an index that gives each one's URL, which is its rows' `_url`."""

import re
from collections.abc import Iterable
from email.message import Message
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from gleanwell.schemas.documents import Document
from gleanwell.schemas.sinks import FolderSink
from gleanwell.sinks.files import replacing
from gleanwell.store.encoding import digest, dumps

INDEX = "index.jsonl"
# With four bytes a character, the digest and the suffix, this stays within the 255 bytes of a file name.
STEM_CHARACTERS = 55


def send(sink: FolderSink, documents: Iterable[Document]) -> None:
    with replacing(Path(sink.path, INDEX)) as index:
        for document in documents:
            name = file_name(document)
            with replacing(Path(sink.path, name)) as file:
                file.write(document.body)
            index.write(dumps({"file": name, "_url": document.url}).encode() + b"\n")


def file_name(document: Document) -> str:
    """The site's name for it, made harmless, with a digest of the URL that keeps namesakes apart."""
    message = Message()
    message["content-disposition"] = document.headers.get("content-disposition", "")
    given = PurePosixPath(unquote(message.get_filename() or urlsplit(document.url).path))
    stem = re.sub(r"[^\w-]+", "_", given.stem).strip("_-")[:STEM_CHARACTERS] or "file"
    suffix = given.suffix if re.fullmatch(r"\.[A-Za-z0-9]{1,8}", given.suffix) else ""
    return f"{stem}-{digest(document.url)[:12]}{suffix}"
