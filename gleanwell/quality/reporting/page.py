"""The report as one HTML page that needs nothing else."""

import json
import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from gleanwell.quality.forms import text_of_value
from gleanwell.quality.reporting.contents import gather
from gleanwell.quality.reporting.snapshots import snapshots
from gleanwell.schemas.runs import Run
from gleanwell.store import Store

POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"


def render_page(store: Store, run: Run) -> str:
    return _environment().get_template("report.html").render(facts_of(store, run), policy=POLICY)


def facts_of(store: Store, run: Run) -> dict[str, object]:
    contents = gather(store, run)
    rows = store.rows.at(run.id, [row.position for row in contents.sample])
    copies, anchors = snapshots(store, store.versions.get(run.version_id).config, rows)
    return {"c": contents, "copies": copies, "anchors": anchors}


def with_code(text: str) -> Markup:
    """Escapes a message, and sets what it has in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def percent(share: float) -> str:
    """Never rounds up to a whole, or down to nothing."""
    return f"{min(max(share, 0.01), 0.99):.0%}" if 0 < share < 1 else f"{share:.0%}"


def in_words(choice: str) -> str:
    """A blacklisted fragment of config, without its punctuation and its defaults."""

    def words(part: object) -> list[str]:
        members = list(part.values()) if isinstance(part, dict) else part
        if isinstance(members, list):
            return [word for member in members for word in words(member)]
        return [part] if isinstance(part, str) else []

    return " ".join(words(json.loads(choice))) or "none"


FILTERS = {"code": with_code, "in_words": in_words, "percent": percent, "value": text_of_value}


@cache
def _environment() -> Environment:
    loader = PackageLoader("gleanwell.quality.reporting", "templates")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(FILTERS)
    return environment
