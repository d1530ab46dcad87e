"""Start addresses that are patterns over numbers, dates or texts."""

import math
import re
from collections.abc import Sequence
from datetime import date
from itertools import product
from urllib.parse import quote

from gleanwell.extraction.filtering import window
from gleanwell.schemas.config import Start
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.patterns import Dates, Numbers, Variable

# They are all queued at the start of a run.
MOST_ADDRESSES = 200_000
_PLACE = re.compile(r"\{(\w+)\}")


def addresses(stage: Start, today: date) -> list[str]:
    """The stage's URLs, each with every combination of the values of its variables."""
    found: list[str] = []
    for url in stage.urls:
        names = [name for name in names_in(url) if name in stage.variables]
        values = [_values(stage.variables[name], today) for name in names]
        _limit(len(found) + math.prod(map(len, values)))
        found += [_filled(url, dict(zip(names, chosen, strict=True))) for chosen in product(*values)]
    return found


def has_days(stage: Start) -> bool:
    return any(isinstance(variable, Dates) for variable in stage.variables.values())


def fits_pattern(stage: Start, url: str) -> bool:
    """Whether an address has the form of one of the stage's patterns, inside its ranges or not."""
    forms = ("[^?&#]+".join(map(re.escape, _PLACE.split(each)[::2])) for each in stage.urls if stage.variables)
    return any(re.fullmatch(form, url) and url.count("/") <= _depth(stage) for form in forms)


def _depth(stage: Start) -> int:
    in_dates = sum(each.format.count("/") for each in stage.variables.values() if isinstance(each, Dates))
    return max(url.count("/") for url in stage.urls) + in_dates


def names_in(url: str) -> list[str]:
    return list(dict.fromkeys(_PLACE.findall(url)))


def _filled(url: str, values: dict[str, str]) -> str:
    return _PLACE.sub(lambda place: values.get(place[1], place[0]), url)


def _values(variable: Variable, today: date) -> Sequence[str]:
    if isinstance(variable, Numbers):
        _limit(abs(variable.last - variable.first) // variable.step)
        way = 1 if variable.first <= variable.last else -1
        return [str(n).zfill(variable.digits) for n in range(variable.first, variable.last + way, variable.step * way)]
    if isinstance(variable, Dates):
        since, until = window(variable.window, today)
        days = map(date.fromordinal, range((since or today).toordinal(), (until or today).toordinal() + 1))
        return list(dict.fromkeys(quote(day.strftime(variable.format), safe="/:") for day in days))
    return [quote(text, safe="") for text in variable.values]


def _limit(count: int) -> None:
    if count > MOST_ADDRESSES:
        raise UsageError(f"The pattern gives more than {MOST_ADDRESSES:,} addresses.", "Narrow its ranges.")
