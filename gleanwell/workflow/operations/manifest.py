"""The file from which Airflow learns the scheduled tasks, so that parsing DAGs needs neither network nor database."""

from __future__ import annotations

import fcntl
import json
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

from gleanwell.schemas.errors import GleanwellError
from gleanwell.settings import Settings

if TYPE_CHECKING:
    from gleanwell.store import Store

log = logging.getLogger("gleanwell.manifest")


def manifest_path(settings: Settings) -> Path:
    return settings.manifest or settings.home / "manifest.json"


def write_manifest(store: Store) -> bool:
    """Brings the manifest up to the store, and tells whether that changed it. A reader sees the old or the new."""
    path = manifest_path(store.settings)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The store is read under the lock, so that the last to write has also read last.
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return _replace(path, json.dumps(_entries(store), ensure_ascii=False, indent=1).encode())
    except OSError as error:
        cause = f"The manifest {path} cannot be written: {error.strerror}."
        raise GleanwellError(cause, "Correct its permissions, or set GLEANWELL_MANIFEST.") from error


def read_manifest(settings: Settings) -> list[object]:
    """The entries as they were written. Whoever uses one checks it, so that a bad one hides no other."""
    path = manifest_path(settings)
    try:
        entries = json.loads(path.read_bytes())
    except FileNotFoundError:
        return []
    except (OSError, ValueError) as error:
        entries = error
    if not isinstance(entries, list):
        log.error("The manifest %s is damaged. `gleanwell manifest` writes it again.", path)
        return []
    return entries


def _entries(store: Store) -> list[dict[str, object]]:
    return [
        {"name": task.name, "description": task.requirement.description[:200], **task.schedule.model_dump(mode="json")}
        for task in store.tasks.all()
        if task.schedule and task.active_version_id and not task.options.paused
    ]


def _replace(path: Path, content: bytes) -> bool:
    if path.exists() and path.read_bytes() == content:
        return False
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    return True
