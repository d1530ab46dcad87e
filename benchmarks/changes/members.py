"""A members' shop of our own, and changes to it. No trial has a login, a constant, a map or a yes-or-no column."""

import os
from contextlib import contextmanager
from unittest.mock import patch

from tests.sites import Reply, Site

NAME = "members-shop"
DESCRIPTION = (
    "Log in at {base}/login with the username in SHOP_USER and the password in SHOP_PASSWORD, then get the name, "
    "price and stock of every lamp at {base}/lamps. Write Lager as available and Aus as gone. "
    "Add a yes/no column for whether it has a Sale badge. Add a column shop set to North."
)
FIELDS = {"name": "text", "price": "number", "stock": "text", "sale": "boolean", "shop": "text"}
_SECRETS = {"SHOP_USER": "ann-the-member", "SHOP_PASSWORD": "correct horse 7"}
_NAMES = [
    f"{look} {kind} lamp" for look in "Amber Brass Coral Dusky Ebony".split() for kind in "desk floor wall".split()
]
_PER_PAGE = 5


class Shop:
    def __init__(self):
        self.reset()

    def reset(self):
        self.password, self.controls = _SECRETS["SHOP_PASSWORD"], ("user", "password")
        self.badge, self.words = '<span class="badge">Sale</span>', ("Lager", "Aus")
        self.session_pages, self.sessions, self.has_teaser, self.shift = 100, {}, False, 0

    @property
    def rows(self):
        return [
            {"name": name, "price": 20.5 + 3 * at, "stock": "gone" if at % 4 == 1 else "available"}
            | {"sale": (at + self.shift) % 3 == 0, "shop": "North"}
            for at, name in enumerate(_NAMES)
        ]

    def log_in(self, asked):
        user, password = self.controls
        if (asked.params.get(user), asked.params.get(password)) != (_SECRETS["SHOP_USER"], self.password):
            controls = f'<input name="{user}"><input name="{password}" type="password"><button>Log in</button>'
            return f'<!doctype html><title>Log in</title><h1>Log in</h1><form method="post">{controls}</form>'
        self.sessions[session := f"member=session-number-{len(self.sessions)}"] = self.session_pages
        return Reply("<!doctype html><p>Welcome</p>", headers={"Set-Cookie": session})

    def lamps(self, asked):
        is_member = self.sessions.get(session := asked.headers["Cookie"], 0) > 0
        if is_member:
            self.sessions[session] -= 1
        elif not self.has_teaser:
            return Reply(status=302, headers={"Location": "/login"})
        number = int(asked.params.get("page", 1))
        cards = "".join(self._card(row, is_member) for row in self.rows[(number - 1) * _PER_PAGE :][:_PER_PAGE])
        pager = f'<a rel="next" href="?page={number + 1}">Next</a>' * (number * _PER_PAGE < len(_NAMES))
        return f"<!doctype html><html lang=en><title>Lamps</title><main><h1>Lamps</h1>{cards}{pager}</main></html>"

    def _card(self, row, is_member):
        price = f"£{row['price']:.2f}" if is_member else "Members only"
        return (
            f'<div class="card"><h3 class="name">{row["name"]}</h3><span class="price">{price}</span>'
            f'<p class="stock">{self.words[row["stock"] == "gone"]}</p>{self.badge * row["sale"]}</div>'
        )


@contextmanager
def serving():
    shop = Shop()
    with Site({"/login": shop.log_in, "/lamps": shop.lamps}) as site, patch.dict(os.environ, _SECRETS):
        yield shop, site


def short_sessions(shop):
    shop.session_pages = 2


def renamed_login_form(shop):
    shop.controls = "email", "secret"


def other_rows_tagged(shop):
    shop.shift = 1


def restyled_tag(shop):
    shop.badge = '<em class="ribbon">Sale</em>'


def changed_password(shop):
    shop.password = "another one"


def lapse_into_teaser(shop):
    """The session ends early, and the site then shows the list as it does to a guest."""
    shop.session_pages, shop.has_teaser = 2, True


def reworded_tag(shop):
    shop.badge = '<span class="badge">Reduced</span>'


def reworded_choices(shop):
    shop.words = "Lager", "Vergriffen"


HARMLESS = (short_sessions, renamed_login_form, other_rows_tagged)
REPAIRABLE = (restyled_tag,)
BEYOND_REPAIR = (changed_password, lapse_into_teaser, reworded_tag, reworded_choices)
