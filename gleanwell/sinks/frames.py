"""Rows as a pandas DataFrame."""

from typing import TYPE_CHECKING

from gleanwell.sinks.shipment import Shipment, missing_extra

if TYPE_CHECKING:
    import pandas


def data_frame(shipment: Shipment) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise missing_extra("A DataFrame", "pandas") from None
    dtypes = {
        "text": "string",
        "integer": "Int64",
        "number": "Float64",
        "date": "datetime64[s]",
        "datetime": pandas.DatetimeTZDtype("us", shipment.timezone),
        "boolean": "boolean",
        "list": "object",
        "object": "object",
    }
    types = shipment.types()
    rows = list(shipment.typed_rows(types))
    return pandas.DataFrame(
        {name: pandas.Series([row[name] for row in rows], dtype=dtypes[wanted]) for name, wanted in types.items()}
    )
