"""Pins in a config what the sample pages show, whichever driver filled it, so that a run has nothing to guess."""

from collections.abc import Iterator, Sequence
from urllib.parse import parse_qsl, urlsplit

from gleanwell.agents.candidates.markup import sign
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import records_of
from gleanwell.schemas.config import Config, Reader


def pinned(config: Config, pages: Sequence[Sequence[Page]]) -> Config:
    """`pages` has, for each stage, those that it was tried on."""
    names = {name for url in _links(config, pages) for name, _ in parse_qsl(urlsplit(url).query)}
    volatile = sorted(name for name in names if sign("volatile").fullmatch(name) and name != "sid")
    return config.model_copy(update={"volatile_params": volatile})


def _links(config: Config, pages: Sequence[Sequence[Page]]) -> Iterator[str]:
    for stage, seen in zip(config.stages, pages, strict=True):
        if isinstance(stage, Reader):
            rules = [rule for rule in stage.fields.values() if any(step.op == "url" for step in rule.steps)]
            for record in records_of(list(seen), getattr(stage, "records", None)):
                for value in (read(rule, record).value for rule in rules):
                    yield from value if isinstance(value, list) else [str(value)] if value else []
