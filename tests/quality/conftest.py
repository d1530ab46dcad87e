import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gleanwell.schemas.requirement import Requirement
from gleanwell.settings import Settings
from gleanwell.store import Store
from gleanwell.workflow import running
from tests.quality import notices


class Council:
    """A site, and one task that collects from it."""

    def __init__(self, store, base):
        self.store, self.base, self.routes = store, base, {}

    def describe(self, kind, requirement=None, **changes):
        asked = Requirement.model_validate({"description": "Notices", "urls": [self.base]} | (requirement or {}))
        self.task = self.store.tasks.find("notices") or self.store.tasks.create("notices", asked)
        config = notices.config(kind, self.base, **changes)
        self.version = self.store.versions.add(self.task.id, config, author="test", requirement=asked)
        return self

    def run(self, routes, kind="full"):
        self.routes = routes
        run = running.start(self.store, self.version.id, kind)
        running.collect(self.store, run)
        report = running.gate(self.store, run)
        if report.passed and kind == "full":
            running.publish(self.store, run)
        return report


@pytest.fixture
def council(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            found = made.routes.get(self.path)
            body = found.encode() if isinstance(found, str) else found or b""
            self.send_response(404 if found is None else 200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, Store(Settings(home=tmp_path)) as store:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        made = Council(store, f"http://127.0.0.1:{server.server_port}")
        yield made
        server.shutdown()
