"""A site on loopback that serves what a test gives it, and remembers what it was asked."""

import json
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Reply:
    body: str | bytes | dict | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None
    """Hang up after this many bytes of the body."""
    drip: float = 0
    """Seconds between the bytes of the body."""
    sized: bool = True
    """Without a Content-Length, the body ends where the connection closes."""


@dataclass
class Asked:
    method: str
    target: str
    headers: Message
    body: bytes
    time: float

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def params(self):
        """Of the query and the body together."""
        query = dict(parse_qsl(urlsplit(self.target).query))
        is_json = "json" in self.headers.get("Content-Type", "")
        return query | (json.loads(self.body) if is_json else dict(parse_qsl(self.body.decode())))


class Site(ThreadingHTTPServer):
    """`routes` maps a path, with or without its query, or `*`, to a body, a Reply, or a function of what was asked."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, routes=None, address="127.0.0.1"):
        super().__init__((address, 0), _Handler)
        self.routes = routes or {}
        self.asked = []
        self.host = f"{address}:{self.server_port}"
        self.base = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def hits(self, prefix=""):
        """The targets asked for, without robots.txt."""
        return [a.target for a in self.asked if a.target.startswith(prefix) and a.target != "/robots.txt"]

    def handle_error(self, request, client_address):
        import sys

        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


def in_turn(*replies):
    """A route that gives these replies one after another, and then stays with the last."""
    left = list(replies)
    return lambda asked: left.pop(0) if len(left) > 1 else left[0]


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = Asked(self.command, self.path, self.headers, body, time.monotonic())
        self.server.asked.append(asked)
        routes = self.server.routes
        fallback = None if asked.path == "/robots.txt" else routes.get("*")
        reply = routes.get(asked.target, routes.get(asked.path, fallback))
        reply = reply(asked) if callable(reply) else reply
        reply = Reply("<h1>Not found</h1>", 404) if reply is None else reply
        self.send(reply if isinstance(reply, Reply) else Reply(reply))

    do_GET = do_POST = answer

    def send(self, reply):
        is_json = isinstance(reply.body, dict | list)
        body = json.dumps(reply.body) if is_json else reply.body
        body = body.encode() if isinstance(body, str) else body
        kind = "application/json" if is_json else "text/html; charset=utf-8"
        size = {"Content-Length": len(body)} if reply.sized else {"Connection": "close"}
        self.send_response(reply.status)
        for name, value in ({"Content-Type": kind} | size | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.close_connection = reply.cut_at is not None or not reply.sized
        for part in [body[i : i + 1] for i in range(len(body))] if reply.drip else [body[: reply.cut_at]]:
            self.wfile.write(part)
            time.sleep(reply.drip)

    def log_message(self, *args):
        pass
