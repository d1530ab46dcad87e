"""Quality rules from plugins."""

from collections.abc import Iterator
from functools import partial

from gleanwell.quality.evidence import Evidence
from gleanwell.quality.rules.rule import QualityRule, Seen
from gleanwell.schemas.plugins import load
from gleanwell.schemas.rules import PluginCall


def plugged(call: PluginCall) -> QualityRule:
    """The plugin is called with each row, and answers with what is wrong with it, or with None."""
    return QualityRule(call.name, "fitness", "every run", partial(_check, call))


def _check(call: PluginCall, evidence: Evidence) -> Iterator[Seen]:
    plugin = load("quality_rules", call)
    count, first = 0, None
    for row in evidence.all_rows():
        if complaint := plugin(row):
            count += 1
            first = first or (str(complaint), row)
    if first:
        complaint, row = first
        share = count / evidence.tally.rows
        yield Seen(
            f"{complaint} ({count:,} of {evidence.tally.rows:,} rows)", "source", share=share, page=str(row.get("_url"))
        )
