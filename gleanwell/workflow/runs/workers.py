"""Further processes on this machine that share a run. Run as a module, this is one of them."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gleanwell.collectors.engine import work
from gleanwell.collectors.reader import start_module
from gleanwell.schemas.errors import GleanwellError
from gleanwell.settings import Settings
from gleanwell.store import Store
from gleanwell.workflow.operations.logs import start_logging

# Long enough to commit a last batch and close a browser.
FAREWELL_SECONDS = 15


@contextmanager
def further_workers(store: Store, run_id: int, count: int) -> Iterator[None]:
    """A worker that dies is not missed: the others take over its pages."""
    processes = [start_module(__name__, str(run_id), stdin=subprocess.PIPE) for _ in range(count)]
    try:
        for process in processes:
            assert process.stdin is not None
            # Through the pipe, because the database's URL may hold a password.
            process.stdin.write(store.settings.model_dump_json().encode() + b"\n")
            process.stdin.flush()
        yield
    finally:
        for process in processes:
            try:
                process.communicate(timeout=FAREWELL_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _stop_with_parent() -> None:
    """The pipe closes when the parent is done or dead, even by `kill -9`."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGINT)


def _main(run_id: int) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    settings = Settings.model_validate_json(sys.stdin.readline())
    start_logging(settings)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        with Store(settings) as store:
            work(store, run_id)
    except GleanwellError as error:
        print(f"A worker stopped: {error}", file=sys.stderr)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _main(int(sys.argv[1]))
