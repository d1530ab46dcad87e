import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest

from gleanwell.schemas.documents import Document
from gleanwell.web.masking import Masker

SECRET = "Zq4+h3/Jd8&2k Qw9é=="
ESCAPES = {
    "url": lambda text: quote(text, safe=""),
    "url in lower case": lambda text: quote(text, safe="").replace("%2B", "%2b").replace("%3D", "%3d"),
    "form": quote_plus,
    "url twice": lambda text: quote(quote(text, safe=""), safe=""),
    "json": lambda text: json.dumps(text)[1:-1].replace("/", "\\/").replace("+", "\\u002B"),
    "json twice": lambda text: json.dumps(json.dumps(text)[1:-1].replace("/", "\\/"))[1:-1],
    "html": html.escape,
    "html numbers": lambda text: "".join(f"&#{ord(each)};" for each in text),
    "html names": lambda text: html.escape(text).replace("+", "&plus;").replace("=", "&#x3D;"),
    "script": lambda text: "".join(f"\\x{ord(each):02x}" for each in text),
}


def scrubbed(secret, text):
    masker = Masker()
    masker.add(secret)
    document = masker.scrub(Document("http://a/", text.encode(), headers={"x": text}))
    assert document.headers["x"] == document.body.decode()
    return document.headers["x"]


@pytest.mark.parametrize("escape", ESCAPES)
def test_a_secret_is_masked_however_it_is_escaped(escape):
    assert scrubbed(SECRET, f"<{ESCAPES[escape](SECRET)}>") == "<REDACTED>"


@pytest.mark.parametrize("before", ["", "a", "ab"])
def test_a_secret_inside_base64_is_masked(before):
    assert "REDACTED" in scrubbed(SECRET, base64.b64encode(f"{before}{SECRET}".encode()).decode())


def test_the_telling_parts_of_a_secret_are_masked_and_its_settings_are_not():
    assert scrubbed("id=h3Jd82kQw9; zone=Europe/London", "h3Jd82kQw9 Europe/London") == "REDACTED Europe/London"
    assert scrubbed("Bearer h3Jd82kQw9", "Bearer of h3Jd82kQw9") == "Bearer of REDACTED"
    assert scrubbed("Basic " + base64.b64encode(b"ann:h3Jd82kQw9").decode(), "ann h3Jd82kQw9") == "ann REDACTED"
