"""The authoring steps: probe → understand → instantiate → sample → gate, with feedback rounds. They may use a model."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError

from gleanwell.agents.drivers.builtin.guidance import Guidance
from gleanwell.agents.drivers.builtin.understanding import read_words, understand, with_examples, with_hint
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.summaries import summary_of
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Access, Config, Reader
from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.schemas.filters import DateRange, Present
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.rules import Rule
from gleanwell.schemas.survey import Survey
from gleanwell.schemas.tasks import Schedule, Task, Version
from gleanwell.store import Store, retention
from gleanwell.store.tasks import check_name
from gleanwell.web.bounds import parse
from gleanwell.web.credentials import Secrets
from gleanwell.web.session import Session
from gleanwell.workflow import outputs, running
from gleanwell.workflow.rounds import Draft, Loop, Observer, model_client
from gleanwell.workflow.scheduling import check_timezone, follow_description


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
    chosen: dict[str, str] = field(default_factory=dict)
    """For a field, the id of one of the account's contenders."""
    rate: float | None = None
    timezone: str | None = None
    replaces: bool = False
    """The task may have another description, which this one replaces."""
    out: str | None = None
    """Where the rows of the full run are to go."""


def draft(
    store: Store, order: Order, observer: Observer | None = None, *, full: bool = False, secrets: Secrets | None = None
) -> Draft:
    """A draft version whose sample passed, and with `full` its full run too. Publishing or approving activates it."""
    observer = observer or Observer()
    by_words = read_words(order.description, order.urls)
    if full:
        # An output that cannot be written is found out before any work.
        outputs.described_sink(order.out, order.name or "rows", by_words.output)
    name, task = _claim(store, order, by_words)
    if task and full and (resumed := _resumed(store, task, by_words, observer, secrets)):
        return resumed
    active = store.versions.get(task.active_version_id) if task and task.active_version_id else None
    access = _access_for(by_words, order.rate, active.config if active else None)
    timezone = order.timezone or (active.config.timezone if active else "UTC")
    client = model_client(store)
    with probing(store, access, timezone, secrets) as probe:
        observer.step("Looking at the site")
        requirement = with_examples(understand(by_words, probe, client), order.examples)
        for hint in order.hints:
            requirement = with_hint(requirement, hint, client is not None)
        guidance = Guidance(bans=store.tasks.blacklist(task.id) if task else [], chosen=order.chosen)
        if active and active.requirement.urls == requirement.urls:
            guidance = replace(guidance, kept=rules_of(active.config), key=active.config.key)
        loop = Loop(store, probe, client, observer, name, order.author, requirement, access, guidance, active, secrets)
        result = loop.run(full=full, hints=list(order.hints))
    if full and not result.report.rows and result.version.state == "draft":
        _refuse_if_all_is_filtered_out(store, result)
    return result


def _refuse_if_all_is_filtered_out(store: Store, result: Draft) -> None:
    """A quiet week is a success. A fixed condition that no record has ever met was more likely misread."""
    stages = [stage for stage in result.version.config.stages if isinstance(stage, Reader)]
    conditions = [each for stage in stages for each in stage.keep if not isinstance(each, Present)]
    if conditions and not any(isinstance(each, DateRange) and not (each.since or each.until) for each in conditions):
        store.versions.reject(result.version.id, "no rows")
        raise Refusal(
            f"No record meets the conditions: {'; '.join(map(summary_of, conditions))}.",
            "Check them against the site, or leave them out to see what it has.",
        )


def adopt(store: Store, draft: Draft, author: str) -> Schedule | None:
    """Publishes a draft's full run, and gives the schedule that its description set. A sink cannot hold this up."""
    running.publish(store, draft.report.run)
    return follow_description(store, draft.task, draft.version, author)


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
    from gleanwell.agents.tools.surveying import survey as look_at

    requirement = read_words(url if "://" in url else f"https://{url}")
    with probing(store, _access_for(requirement, rate), "UTC") as probe:
        return look_at(probe, requirement.urls[0])


@contextmanager
def probing(store: Store, access: Access, timezone: str, secrets: Secrets | None = None) -> Iterator[Probe]:
    check_timezone(timezone)
    with Session(access, store.rates, secrets) as web:
        yield Probe(web, timezone)


def _access_for(requirement: Requirement, rate: float | None, earlier: Config | None = None) -> Access:
    """Only the hosts that the user named may be private."""
    if rate is not None and not 0 < rate < float("inf"):
        raise UsageError("The rate has to be a number above 0.", "It is in requests a second, such as 0.5 or 2.")
    for url in requirement.urls:
        if parse(url).user:
            raise UsageError("A URL in the description holds a password.", "Put it in an environment variable instead.")
    hosts = list(dict.fromkeys(urlsplit(url).netloc.lower() for url in requirement.urls))
    access = earlier.access if earlier else Access(hosts=hosts)
    credentials = requirement.credentials or [each for each in access.credentials if each.host in hosts]
    return access.model_copy(update={"hosts": hosts, "credentials": credentials, "rate": rate or access.rate})


def rules_of(config: Config) -> dict[str, Rule]:
    return {name: rule for stage in config.stages if isinstance(stage, Reader) for name, rule in stage.fields.items()}


def _claim(store: Store, order: Order, requirement: Requirement) -> tuple[str, Task | None]:
    """The task's name, and the task if it exists. One that never had an active config does not hold its name."""
    name = order.name or _default_name(store, requirement)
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


def _default_name(store: Store, requirement: Requirement) -> str:
    """From the first URL's host and path, numbered where another description has that name."""
    address = urlsplit(requirement.urls[0])
    words = re.findall(r"[A-Za-z][A-Za-z0-9]*", (address.hostname or "").removeprefix("www.").rpartition(".")[0])[:2]
    stem = "-".join([*words, *re.findall(r"[A-Za-z]{2,20}", address.path)[:2]]).lower()[:60] or "task"
    names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, 10**6))
    return next(name for name in names if (task := store.tasks.find(name)) is None or _is_same(task, requirement))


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
