import io

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from gleanwell.schemas.documents import Document
from gleanwell.store import Store
from gleanwell.store.archive import Archive
from gleanwell.store.database import StoreError
from gleanwell.store.encoding import dumps, loads
from tests.shop import collected, own_values, published

LINE = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"))
HEADERS = st.dictionaries(st.text("abc-", min_size=1), LINE)
BODIES = st.lists(st.binary() | st.just(b"\r\n\r\n")).map(b"".join)


@given(st.lists(st.builds(Document, LINE, BODIES, st.integers(100, 599), HEADERS), max_size=3))
def test_any_document_comes_back_as_it_went_in(tmp_path, documents):
    archive = Archive(str(tmp_path))
    assert [archive.read(location) for location in archive.write(1, "worker", documents)] == documents


@given(st.dictionaries(LINE, st.none() | LINE | st.integers() | st.floats(allow_nan=False, allow_infinity=False)))
def test_any_row_comes_back_as_it_went_in(row):
    assert loads(dumps(row)) == row


def test_other_tools_read_the_archive(site, shop, store):
    collected(store, shop.task(store))
    (segment,) = store.settings.home.glob("archive/run-1/*.warc.zst")
    plain = zstandard.ZstdDecompressor().stream_reader(segment.read_bytes(), read_across_frames=True).read()
    bodies = {
        record.rec_headers["WARC-Target-URI"]: record.content_stream().read()
        for record in ArchiveIterator(io.BytesIO(plain))
    }
    assert len(bodies) == 15 and b"<h1>Lamp no. 3</h1>" in bodies[f"{site.base}/item/3"]


def test_a_damaged_archive_is_named(tmp_path):
    archive = Archive(str(tmp_path))
    (location,) = archive.write(1, "worker", [Document("http://a/", b"page")])
    (tmp_path / location.segment).write_bytes(bytes(location.length))
    with pytest.raises(StoreError, match="is damaged"):
        archive.read(location)


def test_a_run_goes_on_when_the_last_runs_archive_is_gone(shop, store, gleanwell):
    shop.etags = True
    published(store, shop.task(store))
    store.archive.delete(1)
    assert own_values(gleanwell("run", "shop", "--out", "-").rows) == shop.rows


@pytest.mark.slow
def test_the_archive_can_be_in_s3(site, shop, bucket, gleanwell, monkeypatch):
    import boto3

    monkeypatch.setenv("GLEANWELL_ARCHIVE", f"{bucket}/pages")
    with Store() as store:
        published(store, shop.task(store))
    site.asked.clear()
    assert own_values(gleanwell("run", "shop", "--from-archive", 1, "--out", "-").rows) == shop.rows
    gleanwell("prune", "--days", 0)
    kept = boto3.session.Session().client("s3").list_objects_v2(Bucket=bucket.removeprefix("s3://"))["Contents"]
    assert ({entry["Key"].rpartition("/")[0] for entry in kept}, site.asked) == ({"pages/run-2"}, [])
