"""The gate's thresholds. They are versioned with the config, and only a person may loosen one."""

from typing import Annotated

from pydantic import Field

from gleanwell.schemas.base import Model
from gleanwell.schemas.rules import PluginCall

Share = Annotated[float, Field(ge=0, le=1)]

# The defaults of format 1 that have since been tightened.
FORMAT_1_DEFAULTS = {
    "unreadable_values": 0.1,
    "garbled_values": 0.05,
    "dead_links": 0.1,
    "failed_pages": 0.02,
    "rows_lost": 0.5,
    "fill_drop": 0.3,
    "drift": 0.6,
}


class Thresholds(Model):
    """What the gate lets through. Each is a share, from 0 to 1."""

    missed_values: Share = 0
    """Of a field's values, those that are on the page and were misread. None, because each is a wrong row."""
    unreadable_values: Share = 0.01
    """Of a field's values, those with digits that make no date or number. Sources have typing errors, but few."""
    blank_values: Share = 0.5
    """Of a field that is not optional, the blanks. A field that is mostly blank was probably not found."""
    garbled_values: Share = 0.01
    """Of a field's values, those that the source itself has garbled."""
    missed_records: Share = 0
    """Of a page's records, those that the records rule passed over."""
    short_of_total: Share = 0.01
    """How far the records may fall short of the site's own count, which is often cached."""
    dead_links: Share = 0.05
    """Of the linked pages and files, those that are gone or unreadable. Every old site has some."""
    failed_pages: Share = 0.01
    """Of the linked pages, those that could not be fetched. They exist, so a later run can do better."""
    duplicate_rows: Share = 0.4
    """Of the rows, those that repeat another. Sources repeat a few; a rule that reads all twice gives a half."""
    missing_addresses: Share = 0.5
    """Of a pattern's addresses, those that do not exist. Ranges have gaps, but a wrong pattern misses most."""
    rows_lost: Share | None = None
    """How far the number of records may fall since the last good run. Without it, the task's own history says."""
    fill_drop: Share = 0.15
    """How far a field's fill rate may fall since the last good run, beyond what chance explains."""
    drift: Share = 0.4
    """Of a field's values, those in a form that the last good run never had."""
    rules: list[PluginCall] = []
    """Further quality rules, from plugins."""
