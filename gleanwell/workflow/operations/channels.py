"""The ways by which an alert reaches people: a webhook, or mail and chat through Apprise."""

import logging
from collections.abc import Callable
from typing import Any, Literal

from gleanwell.schemas.base import Model
from gleanwell.schemas.errors import GleanwellError

_WEBHOOK_SECONDS = 10


class Alert(Model):
    task: str
    alert: str
    state: Literal["firing", "resolved"]
    run: int | None
    text: str
    rows: list[dict[str, Any]] = []
    """The first of the changes that it is about."""


Send = Callable[[Alert], None]


def send_to(urls: str, name: str, alert: Alert) -> None:
    """`urls` has spaces between them. They hold tokens, so a message gives only the `name` of what holds them."""
    for url in urls.split():
        is_webhook = url.lower().startswith(("http://", "https://"))
        if trouble := _post(url, alert) if is_webhook else _notify(url, alert):
            raise GleanwellError(f"An address in {name} {trouble}.", "The alert is tried again at the next check.")


def _post(url: str, alert: Alert) -> str | None:
    import httpx

    from gleanwell.sinks.webhook import quiet_client

    try:
        with quiet_client(_WEBHOOK_SECONDS) as client:
            reply = client.post(url, json=alert.model_dump())
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return f"cannot be reached ({type(error).__name__})"
    return None if reply.is_success else f"answers {reply.status_code}"


def _notify(url: str, alert: Alert) -> str | None:
    import apprise

    # Both log the addresses that they call.
    logging.getLogger("apprise").propagate = False
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    service = apprise.Apprise()
    if not service.add(url):
        return "is not one that Apprise knows"
    sent = service.notify(
        # A page's text must not call a whole chat room, so a zero-width space follows each @ and <.
        body=alert.text.replace("@", "@\u200b").replace("<", "<\u200b"),
        title=f"Gleanwell: {alert.task}",
        notify_type=apprise.NotifyType.WARNING if alert.state == "firing" else apprise.NotifyType.SUCCESS,
        body_format=apprise.NotifyFormat.TEXT,
    )
    return None if sent else "did not take the alert"
