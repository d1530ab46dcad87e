"""Parts of a config in words that need no knowledge of CSS or JSON."""

import re

from gleanwell.schemas import filters, rules
from gleanwell.schemas.config import Config
from gleanwell.schemas.filters import Filter
from gleanwell.schemas.rules import Rule

_TAGS = {
    "a": "the link", "img": "the picture", "time": "the time", "li": "the list item", "p": "the paragraph",
    "td": "the table cell", "b": "the bold text", "strong": "the bold text", "i": "the italic text",
    "em": "the italic text", "meta": "the page's hidden data", "title": "the page's title",
}  # fmt: skip
_RELATIONS = {"<": "under", "<=": "at most", "=": "exactly", "!=": "not", ">=": "at least", ">": "over"}


def origins_in_words(config: Config) -> dict[str, str]:
    read = {name: rule for stage in config.stages for name, rule in getattr(stage, "fields", {}).items()}
    return {column.name: origin_in_words(read[column.name]) for column in config.columns}


def conditions_in_words(config: Config) -> list[str]:
    return [condition_in_words(each) for stage in config.stages for each in getattr(stage, "keep", ())]


def origin_in_words(rule: Rule) -> str:
    text = _source(rule.source)
    if getattr(rule.source, "many", False):
        text += ", and all like it"
    if any(step.op == "match" for step in rule.steps):
        text = f"a part of {text}"
    return f"{text}, or else {origin_in_words(rule.otherwise)}" if rule.otherwise else text


def _source(source: rules.Source) -> str:
    match source:
        case rules.Cell():
            return f"the column “{source.header}”"
        case rules.Labelled():
            return f"beside the label “{source.label}”"
        case rules.JsonPath() | rules.LinkedData():
            return f"the site's data, under “{_words(source.path)}”"
        case rules.Article():
            return "the main text"
        case rules.About():
            return "the page's address" if source.fact == "url" else f"the document's {source.fact}"
        case rules.Css():
            return _element(source.selector, source.attribute)
        case rules.XPath() if caption := re.search(r'following-sibling.*= "(.*)"', source.path):
            return f"the text above “{caption[1]}”"
        case rules.XPath():
            return "the heading above" if source.path.startswith("preceding") else f"the part “{_words(source.path)}”"
        case _:
            return f"the page's {source.op.replace('_', ' ')}"


def _words(path: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"\[.*?\]", "", path))[-3:]) or path


def _element(selector: str, attribute: str | None) -> str:
    last = re.split(r"[ >]+(?![^\[]*\])", selector)[-1]
    tag = re.match(r"\w*", last)
    names = re.findall(r"""[.#]([A-Za-z][\w-]*)|=["']?([\w:.-]+)""", last)
    what = "the heading" if re.match(r"h\d", last) else _TAGS.get(tag[0] if tag else "", "the text")
    what += f" called “{re.sub(r'[-_]+', ' ', ''.join(names[-1]))}”" if names else " at that place" * (":nth" in last)
    return f"the address of {what}" if attribute in ("href", "src") else what


def condition_in_words(condition: Filter) -> str:
    name = condition.field.removeprefix("filter_").replace("_", " ")
    match condition:
        case filters.HasText():
            verb = ("is", "is not") if condition.whole else ("contains", "does not contain")
            return f"{name} {verb[condition.negate]} {' or '.join(f'“{text}”' for text in condition.any_of)}"
        case filters.Compare():
            return f"{name} is {_RELATIONS[condition.relation]} {condition.value:,.10g}"
        case filters.Present():
            return f"{name} {'is empty' if condition.negate else 'has a value'}"
        case filters.DateRange():
            parts = {
                f"from {condition.since}": condition.since,
                f"up to {condition.until}": condition.until,
                f"in the last {condition.last_days} days": condition.last_days is not None,
                f"in the next {condition.next_days} days": condition.next_days is not None,
                (condition.period or "").replace("_", " "): condition.period,
            }
            return f"{name} is {' and '.join(words for words, applies in parts.items() if applies)}"
