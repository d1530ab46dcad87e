"""Finds a page's login form, and fills it in as a browser would."""

import re
from typing import cast
from urllib.parse import urlencode

import lxml.html
from lxml.etree import ParserError, _Element

from gleanwell.schemas.documents import Document, Request
from gleanwell.web.bounds import parse

_PASSWORD = re.compile(rb"""type\s*=\s*["']?password""", re.IGNORECASE)
_TYPED = ("text", "email", "tel")


class LoginForm:
    def __init__(self, form: lxml.html.FormElement, url: str) -> None:
        self._form, self._url = form, url
        self._inputs = [each for each in form.iter("input") if each.get("name")]
        self.password_name = next(each.get("name", "") for each in self._inputs if _kind(each) == "password")

    @classmethod
    def of(cls, document: Document) -> "LoginForm | None":
        """The first form with one password field. One with two registers a user or changes a password."""
        if not _PASSWORD.search(document.body):
            return None
        try:
            page = lxml.html.document_fromstring(document.body)
        except ParserError:
            return None
        for form in page.iter("form"):
            if sum(_kind(each) == "password" and bool(each.get("name")) for each in form.iter("input")) == 1:
                return cls(cast(lxml.html.FormElement, form), document.url)
        return None

    def filled(self, username: str, password: str, others: dict[str, str]) -> Request:
        """The user's name goes into the last text field before the password."""
        values = dict(self._form.form_values())
        before = self._inputs[: [each.get("name") for each in self._inputs].index(self.password_name)]
        typed = [each.get("name", "") for each in before if _kind(each) in _TYPED and each.get("name") not in others]
        buttons = [each for each in self._form.iter("input", "button") if _kind(each) == "submit"]
        values |= {each.get("name", ""): each.get("value", "") for each in buttons[:1] if each.get("name")}
        values |= others | dict.fromkeys(typed[-1:], username) | {self.password_name: password}
        action = parse(self._form.get("action") or self._url, self._url)
        return Request(str(action), "POST", urlencode(values).encode(), "application/x-www-form-urlencoded")


def _kind(control: _Element) -> str:
    return control.get("type", "submit" if control.tag == "button" else "text").lower()
