"""JSON logs on standard error, one event a line."""

import json
import logging
from datetime import UTC, datetime

from gleanwell.settings import Settings


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        event = {"time": time, "level": record.levelname.lower(), "event": record.getMessage()}
        return json.dumps(event | getattr(record, "facts", {}), ensure_ascii=False, default=str)


def start_logging(settings: Settings) -> None:
    logger = logging.getLogger("gleanwell")
    if settings.log != "off" and not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(JsonFormatter())
        logger.addHandler(handler)
        logger.setLevel(settings.log.upper())
        logger.propagate = False
