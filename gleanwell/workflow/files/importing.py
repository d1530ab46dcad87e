"""Makes a draft of a config that a person wrote or reuses. It has to pass the gate like any other."""

from collections.abc import Callable, Sequence
from urllib.parse import urljoin, urlsplit

from gleanwell.collectors.checks import check_config
from gleanwell.schemas.config import Column, Config, SearchStage
from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.schemas.requirement import Requirement, Wanted
from gleanwell.schemas.tasks import Version
from gleanwell.store import Store
from gleanwell.web.bounds import parse
from gleanwell.web.outcomes import FetchFailure


def retarget(config: Config, urls: Sequence[str], keywords: Sequence[str]) -> Config:
    """The same config for other start URLs or keywords. Credentials stay with the hosts that they were given for."""
    first, access = config.stages[0], config.access
    if keywords and not isinstance(first, SearchStage):
        raise UsageError("Keywords need a config that starts with a search.", "Use --url for other pages.")
    changes: dict[str, object] = {"keywords": list(keywords)} if keywords else {}
    if urls:
        changes["urls"] = list(urls)
        access = access.model_copy(update={"hosts": list(dict.fromkeys(map(_host, urls)))})
        if isinstance(first, SearchStage) and first.form_page:
            changes["form_page"] = urljoin(urls[0], urlsplit(first.form_page)._replace(scheme="", netloc="").geturl())
    stages = [first.model_copy(update=changes), *config.stages[1:]]
    return config.model_copy(update={"stages": stages, "access": access})


def _host(url: str) -> str:
    try:
        return parse(url).host_port_subcomponent or ""
    except FetchFailure as failure:
        raise UsageError(failure.cause, failure.advice) from None


def import_config(store: Store, name: str, config: Config, author: str) -> Version:
    """A draft of the task, which is created if need be."""
    check_config(config)
    task = store.tasks.find(name)
    active = store.versions.active(task).config if task and task.active_version_id else None
    requirement = requirement_for(config, task.requirement if task else None, active)
    task = task or store.tasks.create(name, requirement)
    return store.versions.add(task.id, config, author=author, requirement=requirement, note="imported")


def adopt_imported(store: Store, name: str, config: Config, author: str, prove: Callable[[Version], None]) -> Version:
    """Make the config the task's next version, unless `prove` raises a Refusal."""
    draft = import_config(store, name, config, author)
    try:
        prove(draft)
    except Refusal:
        # After a refused full run it stays a draft, so that a person can still accept that run.
        if not store.runs.of_task(draft.task_id, kind="full", state="failed", version_id=draft.id, limit=1):
            store.versions.reject(draft.id, "the gate")
        raise
    store.versions.activate(draft.id, author)
    return draft


def requirement_for(config: Config, old: Requirement | None = None, old_config: Config | None = None) -> Requirement:
    """What the person's config asks for. The earlier words are kept, so that a repair can still use them."""
    first, earlier = config.stages[0], {each.name: each for each in (old.fields if old else [])}
    fields = [_wanted(column, earlier.get(column.name)) for column in config.columns]
    names = ", ".join(wanted.words for wanted in fields)
    base = old or Requirement(description=f"Collect {names} from {first.urls[0]}", urls=first.urls)
    changes = {
        "fields": fields,
        "constraints": [condition for stage in config.stages for condition in getattr(stage, "keep", [])],
        "pages": next(filter(None, (getattr(stage, "pages", None) for stage in config.stages)), None),
        "rows": config.rows,
        "credentials": config.access.credentials,
    }
    if isinstance(first, SearchStage):
        changes["keywords"] = first.keywords
    if old_config and (old_config.stages[0].urls, old_config.columns) != (first.urls, config.columns):
        changes |= {"urls": first.urls, "examples": []}
    return base.model_copy(update=changes)


def _wanted(column: Column, earlier: Wanted | None) -> Wanted:
    if earlier is None:
        return Wanted(name=column.name, words=column.name.replace("_", " "), kind=column.kind)
    return earlier.model_copy(update={"kind": earlier.kind and column.kind})
