"""A whole store as one zip file: its tables as a SQLite database, and the archive's segments that they point to."""

import re
import zlib
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from sqlalchemy import Connection, func, select

from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.runs import Location
from gleanwell.store import Store, tables
from gleanwell.store.database import CHUNK, Database, StoreError
from gleanwell.store.published.deliveries import ARCHIVE
from gleanwell.store.schema import bring_to_head
from gleanwell.store.tables import pages, runs, tasks

_DATABASE, _SEGMENTS = "gleanwell.db", "archive/"
_SEGMENT = re.compile(r"run-\d+/\w[\w.-]*")
_BLOCK_BYTES = 16 * 2**20
# The others speak of processes that are running now.
_TABLES = [t for t in tables.metadata.tables.values() if t not in (tables.workers, tables.hosts, tables.rates)]


def back_up(store: Store, file: IO[bytes]) -> list[int]:
    """Runs may go on meanwhile. Gives those whose pages the archive has lost, which count as pruned in the copy."""
    with _scratch(store) as folder, store.deliveries.turn(ARCHIVE), ZipFile(file, "w") as packed:
        with closing(_sqlite(store, Path(folder, _DATABASE))) as copy, copy.write() as target:
            with store.database.snapshot() as source:
                _copy_tables(source, target)
            # A login's cookies are as good as its password, and no worker comes along to hand back its pages.
            target.execute(runs.update().values(session=None, leader=None))
            target.execute(pages.update().where(pages.c.state == "leased").values(state="queued", worker=None))
            ends = select(pages.c.segment, func.max(pages.c.start + pages.c.length), func.min(pages.c.run_id))
            segments = target.execute(ends.where(pages.c.segment.is_not(None)).group_by(pages.c.segment)).all()
            lost = {run_id for segment, end, run_id in segments if not _pack(store, packed, segment, end)}
            if segments and len(lost) == len({run_id for *_, run_id in segments}):
                raise StoreError(f"The archive {store.archive.address} gives no page.", "Check GLEANWELL_ARCHIVE.")
            for run_id in lost:
                target.execute(runs.update().where(runs.c.id == run_id).values(pruned=True))
                target.execute(pages.update().where(pages.c.run_id == run_id).values(segment=None))
        packed.write(Path(folder, _DATABASE), _DATABASE, ZIP_DEFLATED, compresslevel=1)
    return sorted(lost)


def restore(store: Store, path: Path) -> None:
    """Into a store without tasks, whose database and archive may be of other kinds."""
    with store.database.read() as connection:
        _require_unused(store, connection)
    try:
        with (
            ZipFile(path) as packed,
            _scratch(store) as folder,
            closing(_sqlite(store, Path(packed.extract(_DATABASE, folder)))) as copy,
        ):
            _unpack(store, packed)
            with copy.read() as source, store.database.write() as target:
                _require_unused(store, target)
                for table in _TABLES:
                    target.execute(table.delete())
                _copy_tables(source, target)
                if not store.database.sqlite:
                    _continue_sequences(target)
    except (BadZipFile, KeyError, EOFError, zlib.error):
        raise UsageError(f"{path} is not a whole Gleanwell backup.", "Nothing was restored.") from None
    except OSError as error:
        raise UsageError(f"{path} cannot be restored: {error.strerror}.", "Check the path and the disk.") from None


def _scratch(store: Store) -> TemporaryDirectory[str]:
    """Beside a SQLite store, since the usual place may be in memory and too small."""
    return TemporaryDirectory(dir=store.database.path and store.database.path.parent)


def _sqlite(store: Store, path: Path) -> Database:
    """Made new, or upgraded if an earlier release wrote it."""
    database = Database(f"sqlite:///{path}", store.settings)
    bring_to_head(database)
    return database


def _require_unused(store: Store, connection: Connection) -> None:
    if name := connection.scalar(select(tasks.c.name).limit(1)):
        cause = f"The store {store.database.name} is in use: it has the task `{name}`."
        raise UsageError(cause, "Restore into a new --home, or an empty GLEANWELL_DATABASE.")


def _copy_tables(source: Connection, target: Connection) -> None:
    for table in _TABLES:
        for rows in source.execute(table.select().execution_options(yield_per=CHUNK)).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])


def _continue_sequences(connection: Connection) -> None:
    for table in _TABLES:
        if (column := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, column.name)
            connection.execute(select(func.setval(sequence, func.coalesce(func.max(column), 0) + 1, False)))


def _reaches(store: Store, segment: str, end: int) -> bool:
    try:
        return bool(store.archive.volume.read(Location(segment, end - 1, 1)))
    except StoreError:
        return False


def _pack(store: Store, packed: ZipFile, segment: str, end: int) -> bool:
    """A segment may still be growing, so it is copied only as far as the tables know it."""
    if not _reaches(store, segment, end):
        return False
    with packed.open(_SEGMENTS + segment, "w", force_zip64=True) as member:
        for start in range(0, end, _BLOCK_BYTES):
            member.write(store.archive.volume.read(Location(segment, start, min(_BLOCK_BYTES, end - start))))
    return True


def _unpack(store: Store, packed: ZipFile) -> None:
    """A store that only moves to another database finds its archive in place."""
    if packed.testzip():
        raise BadZipFile
    for member in packed.infolist():
        segment = member.filename.removeprefix(_SEGMENTS)
        if _SEGMENT.fullmatch(segment) and not _reaches(store, segment, member.file_size):
            with packed.open(member) as content:
                store.archive.volume.put(segment, content)
