import io
import json

import pytest
import zstandard

from gleanwell.schemas.config import Credential
from gleanwell.schemas.documents import Request
from gleanwell.schemas.errors import UsageError
from gleanwell.web.bounds import parse
from gleanwell.web.credentials import Credentials
from tests.shop import own_values
from tests.sites import Reply, Site, redirect
from tests.terminal import ended, started

SECRET = "opensesame-0451"
PLACES = ["header", "cookie", "query"]


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("SHOP_KEY", SECRET)


def credential(site, place):
    return [{"host": site.host, "secret": "SHOP_KEY", "place": place, "name": "key"}]


def everything(asked):
    return f"{asked.target} {asked.headers}"


@pytest.mark.parametrize("place", PLACES)
def test_a_credential_does_not_follow_a_redirect_to_another_host(site, web, place):
    with Site({"*": "page"}) as other:
        site.routes["/"] = lambda asked: redirect(other.base + asked.target)
        web(hosts=[site.host, other.host], credentials=credential(site, place)).fetch(Request(site.base + "/"))
        assert SECRET in everything(site.asked[-1])
        assert other.hits() and not any(SECRET in everything(asked) for asked in other.asked)


def test_a_credential_that_went_over_https_is_not_then_sent_in_the_clear():
    credentials = Credentials([Credential(host="example.org", secret="SHOP_KEY", place="query", name="key")], None)
    signed = [str(credentials.sign(parse(f"{scheme}://example.org/"), {})) for scheme in ("https", "http")]
    assert signed == [f"https://example.org/?key={SECRET}", "http://example.org/"]


def test_a_missing_secret_is_named(site, web, monkeypatch):
    monkeypatch.delenv("SHOP_KEY")
    with pytest.raises(UsageError, match="SHOP_KEY"):
        web(credentials=credential(site, "header"))


def test_a_secret_that_the_site_echoes_is_in_no_log_report_archive_or_database(site, shop, store, gleanwell):
    def echoing(asked):
        if asked.params.get("key") != SECRET:
            return Reply(status=401)
        page = shop.answer(asked).replace('">Next', f'?key={SECRET}">Next') + f"<!-- {SECRET} -->"
        return Reply(page, headers={"X-Key": SECRET, "Set-Cookie": "session=session-0451"})

    site.routes["*"] = echoing
    shop.task(store, access={"credentials": credential(site, "query")})
    with started("--log", "debug", "run", "shop", "--out", "-") as process:
        said = ended(process)

    assert own_values(said.rows) == shop.rows
    logged = [json.loads(line) for line in said.err.splitlines() if line.startswith("{")]
    assert sum(event["event"] == "page" for event in logged) == 15
    texts = [*said, gleanwell("report", "shop", "--json").out, gleanwell("export-config", "shop").out]
    for path in filter(lambda path: path.is_file(), store.settings.home.rglob("*")):
        data = path.read_bytes()
        if path.suffix == ".zst":
            data = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data), read_across_frames=True).read()
        texts.append(data.decode("latin-1"))
    assert any("<!-- REDACTED -->" in text for text in texts)
    assert not any("-0451" in text for text in texts)
