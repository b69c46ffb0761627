"""The syntax tree of a template."""

from dataclasses import dataclass


@dataclass(slots=True)
class Node:
    start: int
    end: int


@dataclass(slots=True)
class Constant(Node):
    value: str | bool | int | float | complex | None


@dataclass(slots=True)
class Identifier(Node):
    name: str


@dataclass(slots=True)
class Access(Node):
    """Such as `.`, `.a.b`, `$x.a`, `(pipeline).a` or `now.Year`."""

    root: "str | Pipeline | Identifier"
    """Text is `.` or the name of a variable."""
    fields: tuple[str, ...]


Term = Constant | Identifier | Access


@dataclass(slots=True)
class Command(Node):
    head: Term
    operands: list[Term]


@dataclass(slots=True)
class Pipeline(Node):
    commands: list[Command]
    variables: list[str]
    assigns: bool
    """The variables are set with `=`, not declared with `:=`."""


@dataclass(slots=True)
class Text(Node):
    text: str


@dataclass(slots=True)
class Control(Node):
    keyword: str
    """if, with or range."""
    pipeline: Pipeline
    body: "list[Statement]"
    otherwise: "list[Statement]"


@dataclass(slots=True)
class Jump(Node):
    keyword: str
    """break or continue."""


@dataclass(slots=True)
class Include(Node):
    name: str
    pipeline: Pipeline | None


Statement = Text | Pipeline | Control | Jump | Include


def is_blank(body: list[Statement]) -> bool:
    return all(isinstance(node, Text) and not node.text.strip() for node in body)


class TemplateSyntaxError(Exception):
    def __init__(self, message: str, position: int) -> None:
        super().__init__(message)
        self.position = position
