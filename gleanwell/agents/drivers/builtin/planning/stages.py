"""One stage of a chain while it is being planned, and the links that can lead on from it."""

from dataclasses import dataclass, field, replace

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.linked_sources import is_file_url
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import Conversion, then
from gleanwell.agents.drivers.builtin.ranking.fields import Answer, answers, rank, scored
from gleanwell.agents.drivers.builtin.ranking.selection import Selection
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.quality.forms import link_form
from gleanwell.schemas.config import CollectorType
from gleanwell.schemas.filters import Filter
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import Css, Rule, ToUrl
from gleanwell.templates.filling import Slots

LINK, ATTACHMENT, IDENTIFIER = "item_link", "attachment", "item_id"
"""Fields that are read for the chain or the key, when no column holds them."""
# A record's own link or file is on at least this share of the records, and differs in this share of those.
_USUAL, _VARIED = 0.5, 0.5
# A link that the ranker finds less likely than this is a tag's, an author's or the like.
_LEAST_LIKELY = 0.05


@dataclass(eq=False)
class PlannedStage:
    collector: CollectorType
    reason: str
    slots: Slots
    """Those that do not depend on the fields."""
    selection: Selection | None = None
    fields: dict[str, Answer] = field(default_factory=dict)
    keep: list[Filter] = field(default_factory=list)
    follow: str | None = None
    placed: dict[str, str] = field(default_factory=dict)
    """What each remark that became one of its filters was taken to mean."""

    def read(self, name: str, answer: Answer) -> str:
        """Read a further field, unless a column holds it already. Gives the name that it goes by."""
        name = next((known for known, other in self.fields.items() if other.values == answer.values), name)
        self.fields.setdefault(name, answer)
        return name


def own_link(selection: Selection) -> Answer | None:
    """The link to each record's own page, which nearly all of them have."""
    if selection.offer.rule is None:
        return None
    ranked = rank(Target(Wanted(name=LINK, words="link", kind="url")), selection.offer)
    usual = [answer for answer in ranked if answer.probability >= _LEAST_LIKELY and answer.features["fill"] >= _USUAL]
    return next((answer for answer in usual if abs(answer.features["variety"]) > _VARIED), None)


def file_link(selection: Selection) -> Answer | None:
    """The links to each record's files. On a page of its own, a record may have several."""
    offer, target = selection.offer, Target(Wanted(name=ATTACHMENT, words="file", kind="url"))
    links = (candidate for candidate in offer.candidates if is_file_url(candidate.seen) and candidate.is_sound)
    readings = [(link, Conversion(then(link.rule, ToUrl()), "url")) for link in links if "file_name" not in link.traits]
    ranked = [] if offer.pages[0].format == "file" else scored(answers(target, offer, readings))
    best = next(filter(_leads_to_files, ranked), None)
    if best and offer.rule is None and isinstance(source := best.rule.source, Css):
        every = Rule(source=source.model_copy(update={"many": True}), steps=[ToUrl()])
        urls = [url for value in offer.values(every) if isinstance(value, list) for url in value]
        if all(map(is_file_url, urls)) and len(set(urls)) == len(urls):
            return replace(best, rule=every, values=offer.values(every), kind="list")
    return best


def is_one_of_several(link: Answer, offer: RecordSet) -> bool:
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


def _leads_to_files(answer: Answer) -> bool:
    urls = [str(value) for value in answer.values if value is not None]
    files = {url for url in urls if is_file_url(url)}
    return len(files) >= _USUAL * len(answer.values) or (len(files) == len(urls) > 0 and len(answer.values) < 4)


def identifier(selection: Selection) -> Answer | None:
    """A value that the source itself calls the record's id."""
    ranked = rank(Target(Wanted(name=IDENTIFIER, words="id", kind="text")), selection.offer)
    return next((answer for answer in ranked[:1] if answer.features["name"] >= 0.9 and is_unique(answer)), None)


def is_unique(answer: Answer) -> bool:
    return len(set(answer.texts)) == len(answer.texts) and not answer.gaps
