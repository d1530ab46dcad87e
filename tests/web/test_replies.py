import gzip

import brotli
import pytest
import zstandard

from gleanwell.schemas.documents import Document, Request
from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.web.replies import leads_home, stated_error
from tests.sites import Reply, Site, redirect

PACKERS = {"br": brotli.compress, "zstd": zstandard.compress, None: gzip.compress}


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_compressed_reply_is_read_within_the_limit(site, web, encoding):
    headers = {"Content-Encoding": encoding} if encoding else {}
    site.routes = {"/": Reply(PACKERS[encoding](b"text"), headers=headers)}
    site.routes["/bomb"] = Reply(PACKERS[encoding](bytes(2**21)), headers=headers)
    session = web(limits={"body_bytes": 2**20})
    assert session.fetch(Request(site.base)).body == b"text"
    with pytest.raises(Refusal, match="limit of 1 MB"):
        session.fetch(Request(f"{site.base}/bomb"))


@pytest.mark.parametrize("body", ["<p>" * 101, "[" + "1," * 404 + "1]"], ids=["html", "json"])
def test_a_page_with_more_nodes_than_fit_in_memory_is_refused(site, web, body):
    site.routes["/"] = body
    with pytest.raises(Refusal, match="limit of 100 elements"):
        web(limits={"parsed_nodes": 100}).fetch(Request(site.base))


@pytest.mark.parametrize(
    "path", ["/a/../private/x", "/a/%2e%2E/private/x", "/a\\..\\private/x", "/a/..%2fprivate/x", "//private/x", "/hop"]
)
def test_no_spelling_of_a_path_gets_past_robots_txt(site, web, path):
    site.routes = {"/robots.txt": "User-agent: *\nDisallow: /private/", "/hop": redirect("/a/%2e%2e/private/x")}
    with pytest.raises(Refusal, match="forbids"):
        web().fetch(Request(site.base + path))
    assert site.hits() in ([], ["/hop"])


def test_a_hooks_headers_stay_with_the_host_that_was_asked(site, web, monkeypatch):
    monkeypatch.setattr("gleanwell.schemas.plugins.load", lambda *_: lambda request: {"x-signature": "signed"})
    with Site({"*": "page"}) as other:
        site.routes = {"/": redirect("/moved"), "/moved": redirect(other.base)}
        web(hosts=[site.host, other.host], hooks=[{"name": "sign"}]).fetch(Request(site.base))
        assert site.asked[-1].headers["x-signature"] == "signed"
        assert [asked.headers["x-signature"] for asked in other.asked if asked.path == "/"] == [None]


@pytest.mark.parametrize(("place", "secret"), [("header", "k9Zq4Xw"), ("cookie", "session=k9Zq4Xw")])
def test_a_secret_too_short_to_mask_is_turned_away(site, web, monkeypatch, place, secret):
    monkeypatch.setenv("SHOP_KEY", secret)
    with pytest.raises(UsageError, match="SHOP_KEY has fewer than 8"):
        web(credentials=[{"host": site.host, "secret": "SHOP_KEY", "place": place}])


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (400, '{"error": {"code": "missing", "message": "Name a region."}}', "Name a region"),
        (422, '{"detail": [{"loc": ["region"], "msg": "Field required"}]}', "Field required"),
        (200, '{"status": "error", "message": "Over\\u001b\\nquota"}', "Over quota"),
        (200, '{"error": null, "message": "ok", "items": []}', None),
        (404, "<h1>Not found</h1>", None),
    ],
)
def test_an_apis_own_words_for_an_error_are_found(status, body, said):
    assert stated_error(Document("http://a/", body.encode(), status)) == said


@pytest.mark.parametrize(
    ("asked", "reached"),
    [
        ("/item/5", "/item/5/"),
        ("/item/5/lamp", "/item/5"),
        ("/?p=5", "/lamp/"),
        ("/item/5", "/?p=5"),
        ("/a/index.html", "/a/"),
    ],
)
def test_a_page_that_has_only_moved_is_not_gone(asked, reached):
    assert not leads_home(f"http://a{asked}", Document(f"http://a{reached}", b""))
