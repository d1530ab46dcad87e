"""The site that the demo collects from: a made-up seed library, with a list of three pages and a page for each seed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from typing import NamedTuple

from gleanwell.schemas.errors import GleanwellError

PAGE_SIZE = 10
_STRAINS = ("Amber", "Early Frost", "Miller's", "Long Acre")
_CROPS = ("Tomato", "Runner Bean", "Beetroot", "Kale", "Squash", "Radish", "Leek")
_GROWERS = ("Ines Okafor", "Tom Hale", "Mei Lindqvist", "Arun Walsh", "Greta Novak")


class Seed(NamedTuple):
    name: str
    price: float
    grower: str
    harvested: date


SEEDS = [
    Seed(f"{strain} {crop}", (150 + n * 85 % 400) / 100, _GROWERS[n % 5], date(2024, 10, 30) - timedelta(n * 3))
    for n, (strain, crop) in enumerate(product(_STRAINS, _CROPS))
]


@contextmanager
def demo_site(port: int = 0) -> Iterator[str]:
    """Serves it on loopback, and gives the address of its list."""
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
    except OSError as error:
        raise GleanwellError(f"Port {port} cannot be used: {error.strerror}.", "Choose another.") from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/seeds"
        finally:
            server.shutdown()


def _pages() -> dict[str, str]:
    pages = {f"/seeds/{number}": _detail(seed) for number, seed in enumerate(SEEDS, 1)}
    pages |= {f"/seeds?page={start // PAGE_SIZE + 1}": _list(start) for start in range(0, len(SEEDS), PAGE_SIZE)}
    return pages | dict.fromkeys(("/", "/seeds"), _list(0))


def _list(start: int) -> str:
    cards = "".join(
        f'<li class="seed"><a href="/seeds/{number}">{seed.name}</a> <span class="price">£{seed.price:.2f}</span></li>'
        for number, seed in enumerate(SEEDS[start : start + PAGE_SIZE], start + 1)
    )
    more = f'<a href="/seeds?page={start // PAGE_SIZE + 2}">Next</a>' if start + PAGE_SIZE < len(SEEDS) else ""
    return _page("Seeds", f'<p class="count">{len(SEEDS)} results</p><ul>{cards}</ul><nav class="pager">{more}</nav>')


def _detail(seed: Seed) -> str:
    facts = {"Grower": seed.grower, "Harvest date": f"{seed.harvested:%d %B %Y}"}
    return _page(seed.name, f"<dl>{''.join(f'<dt>{name}</dt><dd>{value}</dd>' for name, value in facts.items())}</dl>")


def _page(title: str, content: str) -> str:
    return (
        f'<!doctype html><html lang="en"><title>{title} | Fernhill Seed Library</title>'
        f'<body><header><a href="/">Fernhill Seed Library</a></header><main><h1>{title}</h1>{content}</main></body>'
    )


class _Handler(BaseHTTPRequestHandler):
    pages = _pages()

    def do_GET(self) -> None:
        if self.path not in self.pages:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(self.pages[self.path].encode())

    def log_message(self, format: str, *args: object) -> None:
        """The demo's own account would drown in a line for each request."""
