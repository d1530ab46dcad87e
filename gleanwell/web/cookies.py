"""Cookies as plain data, in the form that Playwright has them, to pass between the client, browsers and workers."""

from http.cookies import CookieError, Morsel
from typing import Any

from aiohttp.abc import AbstractCookieJar
from yarl import URL

Cookie = dict[str, Any]


def cookies_of(jar: AbstractCookieJar, host: str) -> list[Cookie]:
    """All of the jar's. Those of a domain above `host` are marked as such with a dot."""
    return [
        {
            "name": each.key,
            "value": each.value,
            "domain": f".{each['domain']}" if host.endswith(f".{each['domain']}") else each["domain"],
            "path": each["path"] or "/",
            "secure": bool(each["secure"]),
            "httpOnly": bool(each["httponly"]),
        }
        for each in jar
    ]


def put_cookies(jar: AbstractCookieJar, cookies: list[Cookie]) -> None:
    for cookie in cookies:
        morsel: Morsel[str] = Morsel()
        try:
            morsel.set(cookie["name"], cookie["value"], cookie["value"])
        except CookieError:
            continue  # A script may set a cookie under a name that no header can carry.
        morsel["path"], morsel["secure"], morsel["httponly"] = cookie["path"], cookie["secure"], cookie["httpOnly"]
        if cookie["domain"].startswith("."):
            morsel["domain"] = cookie["domain"]
        jar.update_cookies({morsel.key: morsel}, URL.build(scheme="https", host=cookie["domain"].lstrip(".")))
