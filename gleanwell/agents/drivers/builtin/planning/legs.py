"""One stage of a chain while it is being planned, and the links that can lead on from it."""

from dataclasses import dataclass, field, replace

from gleanwell.agents.candidates.candidate import Offer
from gleanwell.agents.drivers.builtin.choosing.ranking import ENOUGH, Fit, rank
from gleanwell.agents.drivers.builtin.choosing.selection import Selection
from gleanwell.agents.drivers.builtin.choosing.signals import Aim, variety
from gleanwell.agents.drivers.builtin.planning.sections import is_file_url
from gleanwell.quality.forms import link_form
from gleanwell.schemas.config import CollectorType
from gleanwell.schemas.filters import Filter
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import Css, Rule, ToUrl
from gleanwell.templates.filling import Slots

LINK, ATTACHMENT, IDENTIFIER = "item_link", "attachment", "item_id"
"""Fields that are read for the chain or the key, when no column holds them."""

# A file's link is on at least this share of the records.
_USUAL = 0.5


@dataclass(eq=False)
class Leg:
    collector: CollectorType
    reason: str
    slots: Slots
    """Those that do not depend on the fields."""
    selection: Selection | None = None
    fits: dict[str, Fit] = field(default_factory=dict)
    keep: list[Filter] = field(default_factory=list)
    follow: str | None = None
    placed: dict[str, str] = field(default_factory=dict)
    """What each remark that became one of its filters was taken to mean."""

    def read(self, name: str, fit: Fit) -> str:
        """Read a further field, unless a column holds it already. Gives the name that it goes by."""
        name = next((known for known, other in self.fits.items() if other.values == fit.values), name)
        self.fits.setdefault(name, fit)
        return name


def own_link(selection: Selection) -> Fit | None:
    """The link to each record's own page, which nearly all of them have."""
    if selection.offer.rule is None:
        return None
    fits = rank(Aim(Wanted(name=LINK, words="link", kind="url")), selection.offer)
    usual = [fit for fit in fits if fit.score >= ENOUGH and fit.gaps <= _USUAL * len(fit.values)]
    varied = [fit for fit in usual if variety(fit.values) > 0.8]
    return max(varied, key=lambda fit: fit.score * (1 - fit.gaps / len(fit.values)), default=None)


def file_link(selection: Selection) -> Fit | None:
    """The links to each record's files. On a page of its own, a record may have several."""
    offer = selection.offer
    if offer.pages[0].format == "file":
        return None
    fits = [fit for fit in rank(Aim(Wanted(name=ATTACHMENT, words="file", kind="url")), offer) if _leads_to_files(fit)]
    if not fits or offer.rule is not None or offer.pages[0].format != "html":
        return next(iter(fits), None)
    best = max(
        fits,
        key=lambda fit: (
            fit.candidate.placement,
            -fit.gaps,
            ".pdf" in repr(fit.rule) or ".xls" in repr(fit.rule),
            fit.candidate.sturdiness,
        ),
    )
    source = best.rule.source
    if isinstance(source, Css):
        every = Rule(source=source.model_copy(update={"many": True}), steps=[ToUrl()])
        values = offer.values(every)
        links = [link for value in values if isinstance(value, list) for link in value]
        if all(map(is_file_url, links)) and len(set(links)) == len(links):
            return replace(best, rule=every, values=values, kind="list")
    return best


def is_one_of_several(link: Fit, offer: Offer) -> bool:
    """Most records have further links like it, so they are groups, and following the first would lose the rest."""
    if link.kind != "url" or offer.rule is None or offer.pages[0].format != "html":
        return False
    every = offer.values(Rule(source=Css(selector="a", attribute="href", many=True), steps=[ToUrl()]))
    alike = [
        {url.partition("#")[0] for url in urls if link_form(url) == link_form(str(own))}
        for own, urls in zip(link.values, every, strict=True)
        if own and isinstance(urls, list)
    ]
    return 2 * sum(len(urls) > 1 for urls in alike) >= len(alike) > 0


def _leads_to_files(fit: Fit) -> bool:
    urls = [str(value) for value in fit.values if value is not None]
    files = {url for url in urls if is_file_url(url)}
    return len(files) >= _USUAL * len(fit.values) or (len(files) == len(urls) > 0 and len(fit.values) < 4)


def identifier(selection: Selection) -> Fit | None:
    """A value that the source itself calls the record's id."""
    fits = rank(Aim(Wanted(name=IDENTIFIER, words="id", kind="text")), selection.offer)
    distinct = (fit for fit in fits[:1] if fit.signals["name"] >= 0.9 and is_unique(fit))
    return next(distinct, None)


def is_unique(*fits: Fit) -> bool:
    rows = [tuple(map(str, row)) for row in zip(*(fit.values for fit in fits), strict=True)]
    return len(set(rows)) == len(rows) and not (len(fits) == 1 and fits[0].gaps)
