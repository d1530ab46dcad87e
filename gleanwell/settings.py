"""Settings of this installation: flags win over `GLEANWELL_*` variables, which win over `settings.toml` in the home."""

import json
import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError, field_validator

from gleanwell.decoding import decode
from gleanwell.schemas.base import Model
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.rules import PluginCall

PREFIX = "GLEANWELL_"
FILE_NAME = "settings.toml"
_SQLITE = "sqlite:///"


class Settings(Model, allow_inf_nan=False):
    home: Path
    """Holds the settings file and, unless they are set, the database and the archive."""
    database: str | None = Field(default=None, pattern=r"^(sqlite|postgres(ql)?)(\+\w+)?://", repr=False)
    """A SQLite or PostgreSQL URL."""
    archive: str | None = None
    """A folder, or `s3://BUCKET/PREFIX`."""
    archive_endpoint: str | None = None
    """With `archive_key` and `archive_secret`, an S3 service for the archive alone. Sinks go by the AWS variables."""
    archive_key: str | None = None
    archive_secret: str | None = Field(default=None, repr=False)
    model: str | None = None
    """The model that authors configs. Without it, the built-in driver does."""
    model_tokens: int = Field(default=8192, ge=64)
    """The longest answer. Far above what one needs, because reasoning models count their thinking against it."""
    model_context: int | None = Field(default=None, ge=2048)
    """The model's context, in tokens. Without it, it is learnt from the endpoint's first complaint."""
    contact: str = Field(default="no contact set", pattern=r"^[ -~]+$")
    """An address at which site owners can reach you. It goes into the User-Agent."""
    browser: Path | None = None
    """The Chromium program, where it is neither on PATH nor Playwright's own."""
    retention_days: int | None = Field(default=None, ge=1, le=36_500)
    """Runs older than this are pruned after each publication."""
    resume_hours: float = Field(default=24, ge=0, le=876_000)
    """An unfinished run older than this starts afresh, because its pages no longer show one moment."""
    lease_seconds: float = Field(default=60, gt=0)
    """A worker on another machine that has been silent for this long is replaced."""
    lock_seconds: float = Field(default=120, gt=0)
    """How long to wait for a SQLite database that another process is writing to."""
    log: Literal["off", "info", "debug"] = "off"
    """JSON logs on standard error: `info` for runs and failed pages, `debug` for every page."""
    alert_webhook: str | None = Field(default=None, pattern=r"^https?://", repr=False)
    """A URL that each alert is posted to, as JSON."""
    alert_urls: str | None = Field(default=None, repr=False)
    """Apprise URLs for mail and chat, with spaces between them, that each alert is sent to."""
    dag_workers: int = Field(default=1, ge=1, le=64)
    """How many Airflow tasks share the pages of one run."""
    manifest: Path | None = None
    """The file that tells Airflow which tasks are scheduled. Without it, `manifest.json` in the home."""
    metrics_reporters: tuple[PluginCall, ...] = ()
    """Plugins that are handed each finished run's counters."""

    @field_validator("metrics_reporters", mode="before")
    @classmethod
    def _from_json(cls, value: object) -> object:
        return json.loads(value) if isinstance(value, str) else value

    @field_validator("archive")
    @classmethod
    def _folder_or_s3(cls, value: str | None) -> str | None:
        if value and "://" in value and not value.startswith("s3://"):
            raise ValueError("expected a folder, or s3://BUCKET/PREFIX")
        return value


def load_settings(**flags: object) -> Settings:
    """Read and check the settings. A flag that is None counts as not given."""
    given = {name: value for name in Settings.model_fields if (value := os.environ.get(PREFIX + name.upper()))}
    chosen = given | {name: value for name, value in flags.items() if value is not None}
    home = Path(os.path.expanduser(str(chosen.get("home", "~/.gleanwell")))).absolute()
    try:
        return Settings.model_validate(_read_file(home / FILE_NAME) | chosen | {"home": home})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        place = PREFIX + name.upper() if name in given else home / FILE_NAME
        if name not in Settings.model_fields:
            (nearest,) = get_close_matches(name, Settings.model_fields, 1, 0)
            raise UsageError(f"There is no setting `{name}`.", f"Did you mean `{nearest}` in {place}?") from None
        raise UsageError(f"The setting `{name}` is wrong: {first['msg']}.", f"Correct it in {place}.") from None


def _read_file(path: Path) -> dict[str, object]:
    try:
        values = tomllib.loads(decode(path.read_bytes(), "utf-8").text)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be read: {error}.", "Correct or remove the file.") from None
    if "\ufffd" in str(values):
        raise UsageError(f"{path} is not UTF-8 text.", "Save it as UTF-8.")
    if "home" in values:
        raise UsageError(f"{path} cannot set `home`, which is where it is looked for.", f"Set {PREFIX}HOME instead.")
    return {name: _anchored(name, value, path.parent) for name, value in values.items()}


def _anchored(name: str, value: object, home: Path) -> object:
    """A relative path in the file starts from the home, so that it means the same wherever a command is run."""
    if isinstance(value, str) and name == "database" and value.startswith(_SQLITE):
        return f"{_SQLITE}{home / os.path.expanduser(value.removeprefix(_SQLITE))}"
    if isinstance(value, str) and name in ("archive", "browser", "manifest") and "://" not in value:
        return str(home / os.path.expanduser(value))
    return value
