"""Builds a template's syntax tree, and checks its functions and variables."""

from collections.abc import Container

from reconcile.charts.gotemplate.constants import read_constant
from reconcile.charts.gotemplate.lexer import Token, tokenize
from reconcile.charts.gotemplate.nodes import (
    Access,
    Command,
    Constant,
    Control,
    Identifier,
    Include,
    Jump,
    Pipeline,
    Statement,
    TemplateSyntaxError,
    Term,
    Text,
    is_blank,
)

_LITERALS = {"true": True, "false": False, "nil": None}
_NOT_HERE = {
    "include": 'use {{ template "name" . }}',
    "required": "use fail inside an if",
    "tpl": "values are not templates",
    **dict.fromkeys(("env", "expandenv", "getHostByName"), "a chart cannot read its host; pass a value"),
}


class Parser:
    def __init__(self, source: str, functions: Container[str]) -> None:
        self._tokens = tokenize(source)[::-1]
        self._last = self._tokens[-1]
        self._functions = functions
        self._definitions: dict[str, list[Statement]] = {}
        self._variables = ["$"]
        self._in_loop = False

    def parse(self, name: str) -> dict[str, list[Statement]]:
        """The file's own template under the name, and those that it defines. Raises TemplateSyntaxError."""
        body: list[Statement] = []
        while self._next.kind != "eof":
            if self._take_word("define"):
                defined = self._name()
                self._expect("close")
                self._define(defined)
            else:
                body.append(self._statement())
        self._add(name, body)
        return self._definitions

    @property
    def _next(self) -> Token:
        return self._tokens[-1]

    def _take(self) -> Token:
        self._last = self._tokens.pop()
        return self._last

    def _take_word(self, word: str) -> Token | None:
        return self._take() if self._next[:2] == ("word", word) else None

    def _expect(self, kind: str) -> Token:
        if self._next.kind != kind:
            raise self._unexpected()
        return self._take()

    def _unexpected(self) -> TemplateSyntaxError:
        return TemplateSyntaxError(f"unexpected {self._next.text[:40]!r}", self._next.start)

    def _statement(self) -> Statement:
        first = self._next
        if first.kind == "text":
            return Text(first.start, first.end, self._take().text)
        match first.text:
            case "if" | "with" | "range":
                return self._control()
            case "template" | "block":
                return self._include()
            case "break" | "continue" if self._in_loop:
                self._take()
                self._expect("close")
                return Jump(first.start, first.end, first.text)
            case "break" | "continue" | "define" | "else" | "end":
                raise self._unexpected()
        return self._pipeline("close")

    def _body(self, opening: Token) -> list[Statement]:
        """Up to an `else` or an `end`, which is left to be taken."""
        body = []
        while self._next[:2] not in (("word", "else"), ("word", "end")):
            if self._next.kind == "eof":
                raise TemplateSyntaxError("this is never closed; add {{ end }}", opening.start)
            body.append(self._statement())
        return body

    def _end(self) -> None:
        if not self._take_word("end"):
            raise self._unexpected()
        self._expect("close")

    def _control(self) -> Control:
        keyword, scope, in_loop = self._take(), len(self._variables), self._in_loop
        pipeline = self._pipeline("close", most_variables=2 if keyword.text == "range" else 1)
        self._in_loop |= keyword.text == "range"
        control = Control(keyword.start, pipeline.end, keyword.text, pipeline, self._body(keyword), [])
        self._in_loop = in_loop
        has_else = self._take_word("else")
        if has_else and self._next.text == keyword.text != "range":
            control.otherwise = [self._control()]
        else:
            if has_else:
                self._expect("close")
                control.otherwise = self._body(keyword)
            self._end()
        del self._variables[scope:]
        return control

    def _include(self) -> Include:
        keyword, name = self._take(), self._name()
        pipeline = None
        if self._next.kind == "close" and keyword.text == "template":
            self._take()
        else:
            pipeline = self._pipeline("close")
        include = Include(keyword.start, self._last.start, name, pipeline)
        if keyword.text == "block":
            self._define(name)
        return include

    def _name(self) -> str:
        return str(self._constant(self._expect("string")).value)

    def _define(self, name: str) -> None:
        outer = self._variables, self._in_loop
        self._variables, self._in_loop = ["$"], False
        self._add(name, self._body(self._last))
        self._end()
        self._variables, self._in_loop = outer

    def _add(self, name: str, body: list[Statement]) -> None:
        if is_blank(self._definitions.get(name, [])):
            self._definitions[name] = body
        elif not is_blank(body):
            raise TemplateSyntaxError(f"this file defines {name!r} twice; keep one", body[0].start)

    def _pipeline(self, closing: str, most_variables: int = 1) -> Pipeline:
        start = self._next.start
        variables = []
        while self._next.kind == "variable" and self._tokens[-2].kind in (":=", "=", ","):
            variables.append(self._take().text)
            if self._take().kind != ",":
                break
        if variables and (len(variables) > most_variables or self._last.kind == ","):
            raise TemplateSyntaxError("only range can set two variables, as in range $key, $value := ...", start)
        assigns = bool(variables) and self._last.kind == "="
        self._variables += variables
        commands = [self._command()]
        while self._next.kind == "|" and self._take() and self._next.kind != closing:
            commands.append(command := self._command())
            if isinstance(command.head, Constant) or command.head == Access(command.start, command.head.end, ".", ()):
                raise TemplateSyntaxError("only a function can follow a |", command.start)
        self._expect(closing)
        return Pipeline(start, commands[-1].end, commands, variables, assigns)

    def _command(self) -> Command:
        head, operands = self._term(), []
        while self._next.kind not in ("close", "|", ")"):
            if self._next.start == self._last.end:
                raise self._unexpected()
            operands.append(self._term())
        return Command(head.start, self._last.end, head, operands)

    def _term(self) -> Term:
        first = self._next
        root: str | Pipeline | Identifier
        match first.kind:
            case "field":
                root = "."
            case ".":
                return Access(first.start, first.end, self._take().text, ())
            case "string" | "number" | "character":
                return self._constant(self._take())
            case "word" if first.text in _LITERALS:
                return Constant(first.start, first.end, _LITERALS[self._take().text])
            case "word":
                root = self._function(self._take())
            case "variable" if first.text in self._variables:
                root = self._take().text
            case "variable":
                raise TemplateSyntaxError(f"{first.text} is not defined here", first.start)
            case "(":
                self._take()
                root = self._pipeline(")")
            case _:
                raise self._unexpected()
        fields = []
        while self._next.kind == "field" and self._next.start in (first.start, self._last.end):
            fields.append(self._take().text[1:])
        if isinstance(root, Identifier) and not fields:
            return root
        return Access(first.start, self._last.end, root, tuple(fields))

    def _function(self, word: Token) -> Identifier:
        if word.text not in self._functions:
            remedy = _NOT_HERE.get(word.text, "check its spelling, and put text in quotes")
            raise TemplateSyntaxError(f"function {word.text!r} not defined; {remedy}", word.start)
        return Identifier(word.start, word.end, word.text)

    def _constant(self, token: Token) -> Constant:
        try:
            return Constant(token.start, token.end, read_constant(token.text))
        except (ValueError, OverflowError):
            remedy = "; double each backslash, or use backquotes" * (token.kind == "string")
            raise TemplateSyntaxError(f"malformed {token.kind}{remedy}", token.start) from None
