"""From what a person asks for to a draft: the two agents, the sample, the gate and the verifier. It may use a model."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from urllib.parse import urljoin, urlsplit

from pydantic import TypeAdapter, ValidationError

from gleanwell.agents.drivers.driver import Attempts
from gleanwell.agents.instantiation.carrying_over import rules_of
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.agents.requirement.addresses import without_urls
from gleanwell.agents.requirement.agent import brief_of, understand
from gleanwell.agents.requirement.schedules import find_schedule
from gleanwell.agents.tools.probe import Memory, Probe
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Access, Config
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.questions import Unsettled
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.survey import Survey
from gleanwell.schemas.tasks import Schedule, Task, Version
from gleanwell.store import Store
from gleanwell.store.tasks import check_name
from gleanwell.store.upkeep import retention
from gleanwell.web.bounds import parse
from gleanwell.web.credentials import Secrets
from gleanwell.workflow.drafts.rounds import Draft, Observer, Rounds
from gleanwell.workflow.drafts.workbench import Workbench, probing, workbench
from gleanwell.workflow.operations.scheduling import follow_description
from gleanwell.workflow.runs import outputs, running


@dataclass(frozen=True)
class Order:
    """What a person asks for."""

    description: str
    name: str | None = None
    author: str = "unknown"
    urls: Sequence[str] = ()
    """Beside those in the description."""
    examples: Sequence[Row] = ()
    hints: Sequence[str] = ()
    rate: float | None = None
    timezone: str | None = None
    replaces: bool = False
    """The task may have another description, which this one replaces."""
    out: str | None = None
    """Where the rows of the full run are to go."""
    bounds: Callable[[Access], Access] = lambda access: access
    """Narrows where the job may go, for someone who is trusted less than the user."""
    workbench: Callable[[Store, Probe, Access, Secrets | None], Workbench] | None = None
    """For a driver from outside."""
    memory: Memory | None = None
    """Pages that were fetched for the same draft."""

    def answered(self, examples: Sequence[Row], hints: Sequence[str]) -> "Order":
        return replace(self, examples=[*self.examples, *examples], hints=[*self.hints, *hints])


def draft(
    store: Store, order: Order, observer: Observer | None = None, *, full: bool = False, secrets: Secrets | None = None
) -> Draft:
    """A draft version whose sample passed, and with `full` its full run too. Publishing or approving activates it."""
    observer = observer or Observer()
    brief = brief_of(order.description, order.urls, order.examples, order.hints)
    if full:
        # An output that cannot be written is found out before any work.
        outputs.checked_sink(order.out, order.name or "rows")
    name, task = _claim(store, order, brief)
    if task and full and (resumed := _resumed(store, task, brief, observer, secrets)):
        return resumed
    active = store.versions.get(task.active_version_id) if task and task.active_version_id else None
    access = order.bounds(access_for(brief, order.rate, active.config if active else None))
    brief, attempts = _with_past(store, brief, task, active)
    with probing(store, access, _timezone(order, active), secrets, order.memory) as probe:
        observer.step("Looking at the site")
        bench = (order.workbench or workbench)(store, probe, access, secrets)
        requirement, plan = understand(brief, bench.driver, attempts)
        if full:
            outputs.described_sink(order.out, name, requirement.output)
        return Rounds(bench, attempts, name, order.author, observer).run(requirement, plan, full=full)


def _timezone(order: Order, active: Version | None) -> str:
    """A zone that the schedule names is the task's too. A schedule that cannot be read is the driver's to ask about."""
    if order.timezone or active:
        return order.timezone or (active.config.timezone if active else "UTC")
    with suppress(Unsettled):
        if (found := find_schedule(without_urls(order.description))) and found.zone:
            return found.zone
    return "UTC"


def _with_past(
    store: Store, brief: Requirement, task: Task | None, active: Version | None
) -> tuple[Requirement, Attempts]:
    """Answers outlive an edit, for as long as the task is about the same pages."""
    guidance = Guidance(bans=store.tasks.blacklist(task.id) if task else [])
    if active is None or active.requirement.urls != brief.urls:
        return brief, Attempts(guidance, active)
    earlier = earlier_examples(active.requirement)
    words = brief.description.casefold()
    hints = [hint for hint in active.requirement.hints if _still_applies(hint, active.requirement, words)]
    brief = brief.model_copy(update={"earlier_examples": earlier, "hints": list(dict.fromkeys(hints + brief.hints))})
    guidance = replace(guidance, kept=rules_of(active.config), key=active.config.key)
    return brief, Attempts(guidance, active, last_authored(store, active), known_rows=earlier)


def last_authored(store: Store, active: Version) -> Config | None:
    for version in reversed(store.versions.of_task(active.task_id)):
        if version.account and version.state in ("active", "retired") and version.number <= active.number:
            return version.account.unedited or version.config
    return None


def earlier_examples(requirement: Requirement) -> list[Row]:
    """A column that was shown anew is left out of the older examples."""
    shown = {name for row in requirement.examples for name in row}
    older = ({name: value for name, value in row.items() if name not in shown} for row in requirement.earlier_examples)
    return [*requirement.examples, *filter(None, older)]


def _still_applies(hint: str, before: Requirement, description: str) -> bool:
    """Not one about a column that the new description has dropped."""
    named = [each.words.casefold() for each in before.fields if each.words.casefold() in hint.casefold()]
    return not named or any(words in description for words in named)


def adopt(store: Store, draft: Draft, author: str) -> Schedule | None:
    """Publishes a draft's full run, and gives the schedule that its description set. A sink cannot hold this up."""
    running.publish(store, draft.report.run)
    return follow_description(store, draft.task, draft.version, author)


def checked_description(description: str) -> str:
    access_for(brief_of(description), None)
    return description.strip()


def checked_example(row: object) -> Row:
    try:
        checked = TypeAdapter(Row).validate_python(row)
    except ValidationError:
        checked = {}
    if not any(value is not None for value in checked.values()):
        raise UsageError(
            "An example has to be one row, with texts, numbers or lists of texts.", 'Write it as {"title": "…"}.'
        )
    return checked


def survey(store: Store, url: str, rate: float | None = None) -> Survey:
    """The page's outline, with the site's sitemaps, and what the browser shows where scripts build the page."""
    from gleanwell.agents.tools.arguments import OpenPage
    from gleanwell.agents.tools.toolbox import Toolbox

    brief = brief_of(url if "://" in url else f"https://{url}")
    with probing(store, access_for(brief, rate), "UTC") as probe:
        tools = Toolbox(probe)
        seen = tools.survey(tools.open(OpenPage(url=brief.urls[0])))
        if seen.needs_browser:
            seen = tools.survey(tools.open(OpenPage(url=seen.url, browser=True)))
        listed = probe.web.sitemaps(seen.url) or [urljoin(seen.url, "/sitemap.xml")]
        sitemaps = [page.url for page in probe.pages(listed[:3]) if page.format == "xml"]
        return seen.model_copy(update={"sitemaps": sitemaps, "requests": probe.web.requests})


def access_for(requirement: Requirement, rate: float | None, earlier: Config | None = None) -> Access:
    """Only the hosts that the user named may be private."""
    if rate is not None and not 0 < rate < float("inf"):
        raise UsageError("The rate has to be a number above 0.", "It is in requests a second, such as 0.5 or 2.")
    hosts = _hosts_of(requirement)
    access = earlier.access if earlier else Access(hosts=hosts)
    credentials = requirement.credentials or [each for each in access.credentials if each.host in hosts]
    login = requirement.login or (access.login if access.login and urlsplit(access.login.url).netloc in hosts else None)
    changes = {"hosts": hosts, "credentials": credentials, "login": login, "rate": rate or access.rate}
    return access.model_copy(update=changes)


def _hosts_of(requirement: Requirement) -> list[str]:
    urls = [*requirement.urls, *([requirement.login.url] if requirement.login else [])]
    if any(parse(url).user for url in urls):
        raise UsageError("A URL in the description holds a password.", "Put it in an environment variable instead.")
    return list(dict.fromkeys(urlsplit(url).netloc.lower() for url in urls))


def _claim(store: Store, order: Order, requirement: Requirement) -> tuple[str, Task | None]:
    """The task's name, and the task if it exists. One that never had an active config does not hold its name."""
    name = order.name or default_name(store, requirement)
    check_name(name)
    task = store.tasks.named(name, removed=True) if order.replaces else store.tasks.find(name)
    if task is None or order.replaces or _is_same(task, requirement):
        return name, task
    if task.active_version_id is None:
        retention.purge(store.database, store.archive, task.id)
        return name, None
    raise UsageError(
        f"The task `{name}` has another description.",
        f"Choose another --name, or change this task with `gleanwell edit {name} DESCRIPTION`.",
    )


def _is_same(task: Task, requirement: Requirement) -> bool:
    return (
        task.requirement.description.split() == requirement.description.split()
        and task.requirement.urls == requirement.urls
    )


def default_name(store: Store, requirement: Requirement) -> str:
    """Numbered where another description has that name."""
    names = _names_for(requirement)
    return next(name for name in names if (task := store.tasks.find(name)) is None or _is_same(task, requirement))


def free_name(store: Store, requirement: Requirement) -> str:
    """One that neither a task nor an open draft has."""
    drafted = {job.name for job in store.jobs.open()}
    return next(name for name in _names_for(requirement) if name not in drafted and store.tasks.find(name) is None)


def _names_for(requirement: Requirement) -> Iterator[str]:
    """From the first URL's host and path."""
    address = urlsplit(requirement.urls[0])
    words = re.findall(r"[A-Za-z][A-Za-z0-9]*", (address.hostname or "").removeprefix("www.").rpartition(".")[0])[:2]
    stem = "-".join([*words, *re.findall(r"[A-Za-z]{2,20}", address.path)[:2]]).lower()[:60] or "task"
    return (stem if number == 1 else f"{stem}-{number}" for number in count(1))


def _resumed(
    store: Store, task: Task, requirement: Requirement, observer: Observer, secrets: Secrets | None
) -> Draft | None:
    """The same command, given again after it was stopped, goes on with its full run."""
    runs = store.runs.of_task(task.id, kind="full", state="collecting", limit=1)
    version: Version | None = store.versions.get(runs[0].version_id) if runs else None
    if (
        version is None
        or version.state not in ("draft", "active")
        or version.requirement.description != requirement.description
    ):
        return None
    run_id = running.start(store, version.id)
    observer.step(f"Going on with run {run_id}")
    with observer.watching() as progress:
        running.collect(store, run_id, progress, secrets=secrets)
    report = running.gate(store, run_id)
    return Draft(task, version, report) if report.passed else None
