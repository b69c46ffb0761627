"""Runs parsed templates by Go's rules. A template can only index data and call what the tables list."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from reconcile.charts.gotemplate import nodes
from reconcile.charts.gotemplate.builtins import NO_VALUE
from reconcile.charts.gotemplate.constants import convert_constant
from reconcile.charts.gotemplate.formatting import show
from reconcile.charts.gotemplate.methods import METHODS
from reconcile.charts.gotemplate.source import FUNCTIONS, Source, Template
from reconcile.charts.gotemplate.sprig import KEEPS_MARKS, UNREPEATABLE
from reconcile.charts.gotemplate.types import (
    ANY,
    LIST,
    MAP,
    MISSING,
    Function,
    NilMap,
    NilSlice,
    Struct,
    entries,
    is_integer,
    make_secret,
    type_of,
)
from reconcile.charts.job import OutOfTime, explain
from reconcile.charts.output import WITHHELD, Output, OutputWriter
from reconcile.charts.secret_marks import holds_secret, integer, is_secret
from reconcile.errors import InputError

_DEEPEST_CALL = 200
_NIL_VALUES: dict[str, Callable[[], Any]] = {ANY: lambda: None, MAP: NilMap, LIST: NilSlice}


class Evaluator:
    def __init__(self, templates: Mapping[str, Template], *, with_secrets: bool) -> None:
        self.repeatable = True
        self._templates = templates
        self._with_secrets = with_secrets
        self._variables: list[list[Any]] = []
        self._source: Source
        self._call_lines: list[int] = []
        self._at = nodes.Node(0, 0)

    def render(self, name: str, context: Struct) -> Output:
        self._output = OutputWriter()
        self._source = self._templates[name].source
        try:
            self._enter(self._templates[name], context)
            return self._output.finish()
        except (Exception, OutOfTime) as error:
            message = explain(error)
        raise InputError([self._source.problem(self._at.start, self._at.end, message)])

    def _enter(self, template: Template, dot: Any) -> None:
        caller = self._source, self._variables
        self._source, self._variables = template.source, [["$", dot]]
        self._run(template.body, dot)
        self._source, self._variables = caller

    def _run(self, body: list[nodes.Statement], dot: Any) -> nodes.Jump | None:
        for node in body:
            match node:
                case nodes.Text():
                    self._output.write(node.text, self._line(node), verbatim=not self._call_lines)
                case nodes.Pipeline():
                    value = self._pipeline(node, dot)
                    if not node.variables:
                        text = NO_VALUE if value is MISSING else show(value)
                        self._output.write(text, self._line(node), secret=self._with_secrets and holds_secret(value))
                case nodes.Control():
                    if jump := self._control(node, dot):
                        return jump
                case nodes.Include():
                    self._include(node, dot)
                case nodes.Jump():
                    return node
        return None

    def _line(self, node: nodes.Node) -> int:
        """The line of the file being rendered, even from inside a template that another file defines."""
        return self._call_lines[0] if self._call_lines else self._source.line(node.start)

    def _include(self, node: nodes.Include, dot: Any) -> None:
        argument = self._pipeline(node.pipeline, dot) if node.pipeline else MISSING
        self._at = node
        if node.name not in self._templates:
            raise LookupError("no template has this name; add it with define")
        if len(self._call_lines) >= _DEEPEST_CALL:
            raise ValueError(f"templates call each other more than {_DEEPEST_CALL} deep; end the recursion")
        self._call_lines.append(self._line(node))
        self._enter(self._templates[node.name], argument)
        self._call_lines.pop()

    def _control(self, node: nodes.Control, dot: Any) -> nodes.Jump | None:
        scope = len(self._variables)
        value = self._pipeline(node.pipeline, dot)
        if node.keyword == "range":
            jump = None if self._loop(node, value) else self._run(node.otherwise, dot)
        elif _is_true(value):
            jump = self._run(node.body, value if node.keyword == "with" else dot)
        else:
            jump = self._run(node.otherwise, dot)
        del self._variables[scope:]
        return jump

    def _loop(self, node: nodes.Control, value: Any) -> bool:
        """Whether there was anything to loop over."""
        self._at = node.pipeline.commands[-1]
        variables = [self._variable(name) for name in reversed(node.pipeline.variables)]
        scope, looped = len(self._variables), False
        for entry in _visits(value, len(variables)):
            looped = True
            for variable, part in zip(variables, entry, strict=False):
                variable[1] = part
            jump = self._run(node.body, entry[0])
            del self._variables[scope:]
            if jump and jump.keyword == "break":
                break
        return looped

    def _variable(self, name: str) -> list[Any]:
        for variable in self._variables[::-1]:
            if variable[0] == name:
                return variable
        raise LookupError(f"{name} is not defined here")

    def _pipeline(self, pipeline: nodes.Pipeline, dot: Any) -> Any:
        piped: tuple[Any, ...] = ()
        for command in pipeline.commands:
            value = self._term(command.head, dot, command, piped)
            piped = (MISSING if value is None else value,)
        for name in pipeline.variables:
            if pipeline.assigns:
                self._variable(name)[1] = piped[0]
            else:
                self._variables.append([name, piped[0]])
        return piped[0]

    def _term(self, term: nodes.Term, dot: Any, command: nodes.Command | None, piped: Sequence[Any]) -> Any:
        """The value of a term, which is called with the rest of the command if it leads one."""
        self._at = place = command or term
        operands = command.operands if command else ()
        fields: tuple[str, ...] = ()
        match term:
            case nodes.Identifier(name="and" | "or"):
                return self._logic(term.name == "or", operands, piped, dot)
            case nodes.Identifier():
                return self._call(term.name, FUNCTIONS[term.name], operands, piped, dot)
            case nodes.Access():
                value, fields = self._root(term.root, dot), term.fields
                self._at = place
            case nodes.Constant(value=None):
                raise TypeError("nil is not a command")
            case nodes.Constant():
                value = convert_constant(term.value, ANY)
        for name in fields[:-1]:
            value = self._field(value, name, (), (), dot)
        if fields:
            return self._field(value, fields[-1], operands, piped, dot)
        if operands or piped:
            raise TypeError("only a function takes arguments")
        return value

    def _root(self, root: str | nodes.Pipeline | nodes.Identifier, dot: Any) -> Any:
        if isinstance(root, str):
            return dot if root == "." else self._variable(root)[1]
        return self._pipeline(root, dot) if isinstance(root, nodes.Pipeline) else self._term(root, dot, None, ())

    def _field(self, owner: Any, name: str, operands: Sequence[nodes.Term], piped: Sequence[Any], dot: Any) -> Any:
        if owner is MISSING:
            return MISSING
        if isinstance(owner, dict):
            value = owner.get(name, MISSING)
        elif isinstance(owner, Struct) and name in owner.fields:
            value = owner.fields[name]
        elif method := METHODS.get(type_of(owner), {}).get(name):
            bound = Function(partial(method.call, getattr(owner, "content", owner)), method.parameters)
            return self._call(name, bound, operands, piped, dot, secret=is_secret(owner))
        elif owner is None:
            raise LookupError(f"cannot read .{name} of a value that is null; set the value, or test it first")
        else:
            known = ", ".join(owner.fields) if isinstance(owner, Struct) else ""
            raise LookupError(f"{type_of(owner)} has no field {name}" + (known and f"; it has {known}"))
        if operands or piped:
            raise TypeError(f".{name} is not a function, but has arguments")
        return make_secret(value) if is_secret(owner) else value

    def _logic(self, stop_at: bool, operands: Sequence[nodes.Term], piped: Sequence[Any], dot: Any) -> Any:
        if not operands and not piped:
            raise TypeError("needs at least one argument")
        for operand in operands:
            value = self._argument(operand, ANY, dot)
            if bool(value) == stop_at:
                return value
        return piped[0] if piped else value

    def _call(
        self,
        name: str,
        function: Function,
        operands: Sequence[nodes.Term],
        piped: Sequence[Any],
        dot: Any,
        secret: bool = False,
    ) -> Any:
        place, count, least = self._at, len(operands) + len(piped), len(function.parameters)
        if count < least or (count > least and not function.rest):
            raise TypeError(f"{name} takes {'at least ' * bool(function.rest)}{least} arguments, not {count}")
        wanted = (*function.parameters, *[function.rest] * (count - least))
        arguments = [self._argument(operand, kind, dot) for operand, kind in zip(operands, wanted, strict=False)]
        self._at = place
        if piped:
            arguments.append(_checked(piped[0], wanted[-1]))
        if name in UNREPEATABLE and UNREPEATABLE[name](arguments):
            self.repeatable = False
        if not (self._with_secrets and name not in KEEPS_MARKS and (secret or holds_secret(arguments))):
            return function.call(*arguments)
        try:
            return make_secret(function.call(*arguments))
        except MemoryError:
            raise
        except Exception:
            raise ValueError(f"{name} failed; {WITHHELD}") from None

    def _argument(self, operand: nodes.Term, wanted: str, dot: Any) -> Any:
        self._at = operand
        if not isinstance(operand, nodes.Constant):
            return _checked(self._term(operand, dot, None, ()), wanted)
        return _checked(MISSING, wanted) if operand.value is None else convert_constant(operand.value, wanted)


def _is_true(value: Any) -> bool:
    return value is not MISSING and bool(value)


def _checked(value: Any, wanted: str) -> Any:
    if value is MISSING:
        if wanted not in _NIL_VALUES:
            raise TypeError(f"{wanted} is wanted here, but the value is not set; set it, or give it a default")
        return _NIL_VALUES[wanted]()
    if wanted != ANY and type_of(value) != wanted:
        raise TypeError(f"{wanted} is wanted here, but the value is {'null' if value is None else type_of(value)}")
    return value


def _visits(value: Any, variables: int) -> Iterable[tuple[Any, ...]]:
    """What a range visits: each element, with its key or index."""
    if isinstance(value, dict):
        return [(item, key) for key, item in entries(value)]
    if isinstance(value, list):
        return ((item, index) for index, item in enumerate(value))
    if is_integer(value) and variables < 2:
        return ((integer(number, type_of(value)),) for number in range(value))
    if value is not MISSING:
        raise TypeError(f"cannot range over {type_of(value)}" + " with two variables" * is_integer(value))
    return ()
