"""A task as a file, to review and to keep in git. Its name is the file's, and it holds secrets by name only."""

from typing import Any

from pydantic import Field, JsonValue, model_validator

from gleanwell.schemas.base import Model, Row
from gleanwell.schemas.config import Config
from gleanwell.schemas.sinks import Format, View
from gleanwell.schemas.tasks import AlertRule


class ScheduleEntry(Model):
    cron: str
    """Minute, hour, day, month and weekday."""
    timezone: str = "UTC"


class SinkEntry(Model):
    to: str
    """A target, as for `gleanwell sink add`. A relative path starts from the task file's folder."""
    rows: View | None = None
    format: Format | None = None
    secret: str | None = None
    """The name of the secret that holds its password or token."""


class TaskFile(Model):
    description: str = ""
    answers: list[str] = []
    """Hints, and what a person has answered to questions."""
    examples: list[Row] = []
    earlier_examples: list[Row] = []
    """Examples that were given for an earlier version. The site may no longer show them."""
    schedule: ScheduleEntry | None = None
    paused: bool = False
    auto_repair: bool = False
    alert_new_rows: bool = False
    sinks: list[SinkEntry] = []
    alerts: list[AlertRule] = []
    config: Config
    understood: dict[str, JsonValue] = Field(default={})
    """How the description was read, for `repair` to go by. It need not be kept in step with the config."""

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, data: Any) -> Any:
        """A key may be left blank, and a schedule or a sink may be one line."""
        if not isinstance(data, dict):
            return data
        data = {name: value for name, value in data.items() if value is not None}
        if isinstance(data.get("schedule"), str):
            data["schedule"] = {"cron": data["schedule"]}
        if isinstance(data.get("sinks"), list):
            data["sinks"] = [{"to": each} if isinstance(each, str) else each for each in data["sinks"]]
        return data
