"""The other ways in which scripts written for the Go swarmcli-cd spell a command line."""

import re

_FLAGS = (
    (r"--?o=(.*)", r"--output=\1"),
    (r"--o", "--output"),
    (r"--?wait=(?i:true|t|1)", "--wait"),
    (r"--?wait=(?i:false|f|0)", "--no-wait"),
    (r"-(?!(?:ojson|otext|[ft]{1,2}n?)$)([a-z][a-z-]+(?:=.*)?)", r"--\1"),
)


def respell(arguments: list[str]) -> list[str]:
    group = arguments[:1] if arguments[:1] == ["app"] else []
    match [_flag(argument) for argument in arguments[len(group) :]]:
        case []:
            return [*group, "--help"]
        case ["help", *command]:
            return [*group, *command, "--help"]
        case ["--version" | "-v"] if not group:
            return ["version"]
        case rest:
            return [*group, *rest]


def _flag(argument: str) -> str:
    if argument.startswith("-"):
        for pattern, replacement in _FLAGS:
            if match := re.fullmatch(pattern, argument):
                return match.expand(replacement)
    return argument
