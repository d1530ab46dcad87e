"""The operator that runs one of the workflow's steps, and what every step shares."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseHook, BaseOperator, BaseOperatorLink
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowNotFoundException

from gleanwell.schemas.dag_names import PAGES
from gleanwell.schemas.errors import GleanwellError, Refusal, UsageError

if TYPE_CHECKING:
    from airflow.sdk import Context

    from gleanwell.store import Store

_PAGE_KEY = "gleanwell_page"


class Step(BaseOperator):
    """Calls a function with the store. Nothing of it is a template, so a user's text is never rendered as one."""

    ui_color = "#d8efe2"

    def __init__(self, *, step: Callable[[Store, Context], Any], share: int = 0, **options: Any) -> None:
        """`share` tells the copies of a mapped step apart."""
        super().__init__(**options)
        self.step, self.share = step, share

    def execute(self, context: Context) -> Any:
        with opened(self) as store:
            return self.step(store, context)


class PageLink(BaseOperatorLink):
    name = "Open in Gleanwell"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        return str(getattr(operator, _PAGE_KEY, None) or page_url(""))


class LinkedStep(Step):
    """A step whose outcome has a page: a report, or a draft to review."""

    operator_extra_links = (PageLink(),)


def link_to(context: Context, path: str) -> str:
    setattr(context["task"], _PAGE_KEY, url := page_url(path))
    return url


def page_url(path: str) -> str:
    from airflow.sdk import conf

    return f"{(conf.get('api', 'base_url', fallback='') or '').rstrip('/')}{PAGES}/{path}"


@contextmanager
def opened(operator: BaseOperator) -> Iterator[Store]:
    """A refusal would only be given again, so it is not retried. A store or sink that is down may come back."""
    from gleanwell.store import Store

    logger, forward = logging.getLogger("gleanwell"), _Forward(operator)
    logger.addHandler(forward)
    logger.propagate = False
    try:
        with Store() as store:
            logger.setLevel(logging.DEBUG if store.settings.log == "debug" else logging.INFO)
            yield store
    except (Refusal, UsageError) as error:
        raise AirflowFailException(str(error)) from None
    except GleanwellError as error:
        raise AirflowException(str(error)) from None
    finally:
        logger.removeHandler(forward)


def connection(name: str) -> Any:
    try:
        return BaseHook.get_connection(name)
    except AirflowNotFoundException:
        return None


def secret(name: str) -> str | None:
    """The password of the Airflow connection with a secret's name."""
    found = connection(name)
    return str(found.password) if found and found.password else None


def use_model_connection(name: str) -> None:
    """Take the model's endpoint from a connection. A key goes only to the host that it was given with."""
    found = connection(name)
    key, host = (os.environ.get(variable) for variable in ("OPENAI_API_KEY", "OPENAI_BASE_URL"))
    if found is None:
        return
    if found.host and not host:
        os.environ.update(OPENAI_BASE_URL=found.host, OPENAI_API_KEY=found.password or "")
    elif not key and (not found.host or found.host.rstrip("/") == str(host).rstrip("/")):
        os.environ["OPENAI_API_KEY"] = found.password or ""


class _Forward(logging.Handler):
    """Hands our events to the task's JSON log, with their facts as keys."""

    def __init__(self, operator: BaseOperator) -> None:
        super().__init__()
        self._log: Any = operator.log

    def emit(self, record: logging.LogRecord) -> None:
        self._log.bind(**getattr(record, "facts", {})).log(max(record.levelno, logging.INFO), record.getMessage())
