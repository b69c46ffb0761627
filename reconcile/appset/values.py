"""The kinds of single value in an app set. Each reads the text as it was typed, and the value that it dumps."""

import posixpath
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, WithJsonSchema

from reconcile.appset.urls import parse_url
from reconcile.durations import format_duration, parse_duration
from reconcile.errors import ReconcileError
from reconcile.files import resolve
from reconcile.yamlfile import read_flag

CHART_LOGINS = "SWARMCLI_CD_CHART_NETRC_FILE"

_MICROSECOND = timedelta(microseconds=1)
_NOT_IN_A_REVISION = re.compile(r"^[-/.]|[/.]$|[ ~^:?*\[\\]|\.\.|//|/\.|@\{|\.lock(?:/|$)|^@$")


def _matching(pattern: str, description: str) -> Callable[[str], str]:
    compiled = re.compile(pattern)

    def check(text: str) -> str:
        if not compiled.fullmatch(text):
            raise ValueError(f"must be {description}")
        return text

    return check


def _line(text: str) -> str:
    if not text:
        raise ValueError("must not be empty")
    if not text.isprintable():
        hidden = next(character for character in text if not character.isprintable())
        raise ValueError(f"holds the invisible character U+{ord(hidden):04X}; remove it")
    return text


def _flag(value: object) -> bool:
    if (flag := read_flag(value)) is None:
        raise ValueError("must be true or false")
    return flag


def _duration(value: object) -> timedelta:
    if not isinstance(value, timedelta):
        value = parse_duration(str(value)) // 1000 * _MICROSECOND
    if value < timedelta(0):
        raise ValueError("must not be negative")
    return value


def _repository_path(path: str) -> str:
    try:
        return resolve("", path)
    except ReconcileError:
        raise ValueError("must be a path from the repository's root that stays inside it") from None


def _host_path(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError("must be an absolute path on a node")
    simplest = posixpath.normpath("/" + path.lstrip("/"))
    if ".." in path.split("/"):
        raise ValueError(f"must not contain '..'; write {simplest} if that is what you mean to allow")
    return simplest


def _git_url(text: str) -> str:
    parse_url(text)
    return text


def check_chart_url(text: str) -> str:
    if re.match("https://[^/]*@", text):
        raise ValueError(f"must not hold a user name or password; put them in the file that {CHART_LOGINS} names")
    if not re.fullmatch(r"https://[^/@?#\s]+(?:/[^?#\s]*)?", text):
        raise ValueError("must be https://HOST/PATH, with no query")
    return text


def check_revision(text: str) -> str:
    if not 0 < len(text.encode(errors="replace")) <= 250 or not text.isprintable() or _NOT_IN_A_REVISION.search(text):
        raise ValueError("must be the name of a branch or a tag, or a commit id")
    return text


check_docker_name = _matching(
    r"[A-Za-z0-9][A-Za-z0-9._-]{0,254}",
    "a name of letters, digits, dots, dashes and underscores, starting with a letter or digit",
)

Text = Annotated[str, AfterValidator(_line)]
Name = Annotated[
    Text,
    AfterValidator(
        _matching(
            r"[a-z0-9][a-z0-9._-]{0,199}",
            "at most 200 lowercase letters, digits, dots, dashes and underscores, starting with a letter or digit",
        )
    ),
]
DockerName = Annotated[Text, AfterValidator(check_docker_name)]
VariableName = Annotated[Text, AfterValidator(_matching(r"[^\s=]+", "a variable's name, with no space or '='"))]
Capability = Annotated[Text, AfterValidator(_matching(r"[A-Za-z_]+", "a Linux capability, such as SYS_ADMIN"))]
ChartReference = Annotated[Text, AfterValidator(_matching(r"[^/\s]+/\S+", "REPOSITORY/CHART"))]
FieldName = Annotated[
    Text,
    AfterValidator(
        _matching(
            r"[A-Za-z]\w*(?:\.\w+|\[[^\[\]]+\])*",
            "a service's field, such as replicas, updateConfig.order or env[NAME]",
        )
    ),
]
RepositoryPath = Annotated[Text, AfterValidator(_repository_path)]
HostPath = Annotated[Text, AfterValidator(_host_path)]
GitURL = Annotated[Text, AfterValidator(_git_url)]
ChartURL = Annotated[Text, AfterValidator(check_chart_url)]
Revision = Annotated[Text, AfterValidator(check_revision), WithJsonSchema({"type": ["string", "number"]})]
Flag = Annotated[bool, BeforeValidator(_flag)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Duration = Annotated[
    timedelta,
    BeforeValidator(_duration),
    PlainSerializer(lambda duration: format_duration(duration // _MICROSECOND * 1000), str, when_used="json"),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"const": 0}], "examples": ["90s", "5m", "1h30m"]}),
]
VariableValue = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean", "null"]})]
