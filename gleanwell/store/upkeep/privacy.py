"""Keeps the store from the machine's other users, since it holds pages from behind logins and webhooks' tokens."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def make_private(path: Path) -> None:
    """Closes a file or folder of ours to others. Its group keeps its rights where the setgid bit says it is shared."""
    with suppress(OSError):
        facts = path.stat()
        # A sticky folder, such as /tmp, is everybody's.
        if facts.st_uid == os.geteuid() and not facts.st_mode & stat.S_ISVTX:
            is_shared = (facts if path.is_dir() else path.parent.stat()).st_mode & stat.S_ISGID
            if closed := facts.st_mode & (stat.S_IRWXO if is_shared else stat.S_IRWXO | stat.S_IRWXG):
                path.chmod(stat.S_IMODE(facts.st_mode) & ~closed)
