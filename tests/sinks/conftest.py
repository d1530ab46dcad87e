import pytest

from gleanwell.sinks.shipment import Shipment
from gleanwell.workflow.runs import outputs


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(outputs, "RETRY_SECONDS", (0, 0))


@pytest.fixture
def shipment():
    """Makes one of rows and the kinds of their columns."""

    def made(rows, **columns):
        keyed = [row | {"_key": str(number)} for number, row in enumerate(rows)]
        return Shipment("task", 1, columns | {"_key": "text"}, keyed.__iter__, [].__iter__, "Asia/Shanghai")

    return made


@pytest.fixture
def each_type(shipment):
    row = {
        "id": "007",
        "名称": '台灯, "大"\n第二行',
        "count": 2**53 + 1,
        "price": -1.5,
        "day": "2024-02-29",
        "at": "2024-02-29T08:30:00",
        "tags": ["a", "b, c"],
        "sold": True,
    }
    kinds = ["text", "text", "number", "number", "date", "date", "list", "boolean"]
    return shipment([row, dict.fromkeys(row)], **dict(zip(row, kinds, strict=True)))


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def warehouse(request, tmp_path):
    return f"sqlite:///{tmp_path}/new/out.db" if request.param == "sqlite" else request.getfixturevalue("postgres")
