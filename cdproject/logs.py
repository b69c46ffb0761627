"""The log: one line for each record on stderr, as logfmt or JSON, whichever library wrote it."""

import json
import logging
import sys
import threading
from datetime import UTC, datetime

STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message", "request"}
LEVEL_NAMES = {"WARNING": "WARN", "CRITICAL": "ERROR"}
OUR_LOGGERS = ("accounts", "api", "cdproject", "dashboard", "notify", "reconcile")
CHATTY_LIBRARIES = ("amqp", "asyncio", "celery", "docker", "git", "httpcore", "httpx", "kombu", "urllib3", "uvicorn")
"""Below a warning they narrate every task and request, and may quote URLs and headers that hold credentials."""


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _printable(json.dumps(_fields(record), default=str, ensure_ascii=False))


class LogfmtFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return " ".join(f"{_logfmt(key)}={_logfmt(value)}" for key, value in _fields(record).items())


def configure(level: str, style: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if style == "json" else LogfmtFormatter())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    for name in CHATTY_LIBRARIES:
        logging.getLogger(name).setLevel(max(logging.WARNING, logging.root.level))
    # It warns of a malformed reply with the whole URL, which for a notification is the credential.
    logging.getLogger("urllib3.connection").setLevel(logging.ERROR)
    # Django warns of every 4xx reply, which would let a stranger fill the log.
    logging.getLogger("django").setLevel(logging.ERROR)
    logging.captureWarnings(True)
    sys.excepthook = lambda _kind, error, _traceback: _log_uncaught(error)
    sys.unraisablehook = lambda raised: _log_uncaught(raised.exc_value)
    threading.excepthook = lambda raised: _log_uncaught(raised.exc_value)


def _log_uncaught(error: BaseException | None) -> None:
    logging.getLogger(__name__).error("uncaught exception", exc_info=error)


def _fields(record: logging.LogRecord) -> dict[str, object]:
    fields: dict[str, object] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "level": LEVEL_NAMES.get(record.levelname, record.levelname),
        "msg": record.getMessage(),
    }
    if record.name.partition(".")[0] not in OUR_LOGGERS:
        fields["logger"] = record.name
    for key, value in vars(record).items():
        if key not in STANDARD_ATTRIBUTES:
            fields.setdefault(key, value)
    if record.exc_info:
        fields["traceback"] = logging.Formatter().formatException(record.exc_info)
    return fields


def _logfmt(value: object) -> str:
    if isinstance(value, bool):
        return json.dumps(value)
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if text and text.isprintable() and not any(character in text for character in ' "=\\'):
        return text
    return _printable(json.dumps(text, ensure_ascii=False))


def _printable(quoted: str) -> str:
    """JSON leaves some characters alone that move a terminal's cursor or end a line."""
    if quoted.isprintable():
        return quoted
    return "".join(character if character.isprintable() else json.dumps(character)[1:-1] for character in quoted)
