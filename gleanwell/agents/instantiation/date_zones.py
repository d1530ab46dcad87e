"""Gives a date column the time zone that the description asks for, as in "date (in UTC)"."""

import re

from gleanwell.agents.requirement.zones import zone_named
from gleanwell.schemas.config import Config, Reader
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.rules import Rule, ToDate

_IN_ZONE = (
    r"\s*(?:[(（]\s*(?:in |as |converted to )?([^()（）]{2,40})[)）]"
    r"|,? (?:in|as|converted to) ([\w/+:-]+(?: time)?))"
)
_ALL_DATES = r"\b(?:dates|times|timestamps)(?: (?:should|must) be| are)?"


def with_date_zones(config: Config, requirement: Requirement) -> Config:
    zones = {each.name: zone for each in requirement.fields if (zone := _zone_of(each.words, requirement.description))}
    stages = [
        stage.model_copy(update={"fields": {n: _zoned(r, zones.get(n)) for n, r in stage.fields.items()}})
        if isinstance(stage, Reader)
        else stage
        for stage in config.stages
    ]
    return config.model_copy(update={"stages": stages}) if zones else config


def _zone_of(words: str, description: str) -> str | None:
    """A bare city, as in "the dates in Paris", is a place and no zone."""
    found = re.finditer(f"(?:{re.escape(words)}|{_ALL_DATES}){_IN_ZONE}", description, re.IGNORECASE)
    names = (said[1] or said[2] for said in found)
    spelt_as_zone = (name for name in names if re.search(r"^[A-Z]{2,4}\b|(?i:^utc|time$)|/|时间$", name))
    return next(filter(None, map(zone_named, spelt_as_zone)), None)


def _zoned(rule: Rule, zone: str | None) -> Rule:
    if zone is None:
        return rule
    steps = [
        step.model_copy(update={"zone": step.zone or zone}) if isinstance(step, ToDate) else step for step in rule.steps
    ]
    return rule.model_copy(update={"steps": steps, "otherwise": rule.otherwise and _zoned(rule.otherwise, zone)})
