from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gleanwell.schemas.config import Access
from gleanwell.schemas.documents import Request
from gleanwell.schemas.errors import UsageError
from gleanwell.web.bounds import Bounds, is_private, parse
from gleanwell.web.outcomes import FetchFailure
from tests.sites import Reply, Site, redirect

# These are only ever compared as values. No socket is opened to any of them.
PRIVATE = "10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.9 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1 fd00::1 fec0::1"
WRAPPED = "::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"
BOUNDS = Bounds(Access(hosts=["www.example.org"], domains=["example.net"]))


@pytest.fixture
def inside():
    """A server that the user did not name."""
    with Site({"*": "internal"}) as served:
        yield served


@pytest.mark.parametrize("address", f"{PRIVATE} {WRAPPED}".split())
def test_private_ranges_are_known_in_every_wrapping(address):
    assert is_private(ip_address(address))
    with pytest.raises(FetchFailure, match="private address"):
        BOUNDS.check_address("cdn.example.net", 443, address)


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800::1", "::ffff:93.184.215.14"])
def test_public_addresses_are_not_private(address):
    assert not is_private(ip_address(address))


@pytest.mark.parametrize("host", ["2130706433", "0x7f.1", "0177.0.0.1", "127.1", "[::ffff:7f00:1]", "a@127.0.0.1"])
def test_other_spellings_of_a_private_address_are_refused(host):
    with pytest.raises(FetchFailure, match="private address"):
        BOUNDS.check(parse(f"http://{host}/"), any_public=True)


def test_links_stay_within_the_allowed_domains():
    for url in ("https://example.org/a", "http://www.example.org/", "https://files.example.net/a"):
        BOUNDS.check(parse(url))
    for url in ("https://example.org.example.com/", "https://notexample.net/", "https://example.org@example.com/"):
        with pytest.raises(FetchFailure, match="outside the allowed domains"):
            BOUNDS.check(parse(url))


@given(st.text() | st.text("htps:/@[]\\.1a%#?\t é").map("http://".__add__))
def test_any_text_is_a_web_address_or_is_refused(text):
    try:
        url = parse(text)
        BOUNDS.check(url, any_public=True)
    except FetchFailure as failure:
        assert failure.outcome == "out_of_bounds"
    else:
        assert url.scheme in ("http", "https") and url.raw_host


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "127.1"])
def test_a_redirect_cannot_reach_a_private_host_that_was_not_named(site, web, inside, name):
    site.routes["/"] = redirect(f"http://{name}:{inside.server_port}/")
    with pytest.raises(FetchFailure, match="private address"):
        web().fetch(Request(site.base + "/"))
    assert inside.asked == []


def test_an_allowed_domain_that_resolves_to_a_private_address_is_refused(web, inside):
    with pytest.raises(FetchFailure, match="private address"):
        web(domains=["localhost"]).fetch(Request(f"http://localhost:{inside.server_port}/"))
    assert inside.asked == []


@pytest.mark.parametrize("scheme", ["file", "ftp", "gopher"])
def test_a_redirect_to_another_scheme_is_refused(site, web, scheme):
    site.routes["/"] = redirect(f"{scheme}://{site.host}/x")
    with pytest.raises(FetchFailure, match="not an http or https address"):
        web().fetch(Request(site.base + "/"))


def test_the_usual_proxy_variable_is_obeyed(site, web, monkeypatch):
    with Site({"*": "through the proxy"}) as proxy:
        for name, value in {"http_proxy": proxy.base, "no_proxy": "", "NO_PROXY": ""}.items():
            monkeypatch.setenv(name, value)
        assert web().fetch(Request(site.base + "/a")).body == b"through the proxy"
        assert (proxy.asked[-1].target, site.asked) == (site.base + "/a", [])


def test_a_proxy_of_another_kind_is_named_without_its_password(site, web, monkeypatch):
    for name, value in {"http_proxy": f"socks5://me:hunter2@{site.host}", "no_proxy": "", "NO_PROXY": ""}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match="not an HTTP proxy") as raised:
        web().fetch(Request(site.base))
    assert "hunter2" not in str(raised.value) and site.asked == []


@pytest.mark.parametrize(
    ("reply", "limits", "said"),
    [
        (redirect("/"), {}, "redirects more than 20 times"),
        (Reply(b"x" * 3000), {"body_bytes": 2000}, "larger than the limit"),
        (Reply(b"x" * 3000, drip=0.05), {"reply_seconds": 1, "attempts": 1}, "did not answer in time"),
        (Reply(b"not gzip", headers={"Content-Encoding": "gzip"}), {}, "could not be reached"),
    ],
    ids=["redirects", "size", "drip", "encoding"],
)
def test_a_reply_past_a_limit_is_refused(site, web, reply, limits, said):
    site.routes["/"] = reply
    with pytest.raises(FetchFailure, match=said):
        web(limits).fetch(Request(site.base + "/"))
