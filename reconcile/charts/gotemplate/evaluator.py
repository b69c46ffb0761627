"""Runs parsed templates by Go's rules for missing values and argument types.

gotpl's own machine is not used: it knows neither Go's types nor where output came from, and it can reach Python's
attributes. Here a template can only index data and call what the tables list.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from gotpl.parse import nodes

from reconcile.charts.gotemplate.builtins import NO_VALUE
from reconcile.charts.gotemplate.constants import Constant, constant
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
_Jump = nodes.BreakNode | nodes.ContinueNode | None


class Evaluator:
    def __init__(self, templates: Mapping[str, Template], *, with_secrets: bool) -> None:
        self.repeatable = True
        self._templates = templates
        self._with_secrets = with_secrets
        self._variables: list[list[Any]] = []
        self._source: Source
        self._call_lines: list[int] = []
        self._at: nodes.CommandNode | nodes.TermNode | nodes.TemplateNode = nodes.DotNode(0, 0)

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

    def _run(self, body: nodes.ListNode | None, dot: Any) -> _Jump:
        for node in body.nodes if body else ():
            match node:
                case nodes.TextNode():
                    self._output.write(node.text, self._line(node), verbatim=not self._call_lines)
                case nodes.ActionNode():
                    value = self._pipeline(node.pipeline, dot)
                    if not node.pipeline.declarations:
                        text = NO_VALUE if value is MISSING else show(value)
                        self._output.write(text, self._line(node), secret=self._with_secrets and holds_secret(value))
                case nodes.TemplateCallNode() | nodes.BlockNode():
                    self._include(node, dot)
                case nodes.BreakNode() | nodes.ContinueNode():
                    return node
                case _:
                    if jump := self._control(node, dot):
                        return jump
        return None

    def _line(self, node: nodes.TemplateNode) -> int:
        """The line of the file being rendered, even from inside a template that another file defines."""
        return self._call_lines[0] if self._call_lines else self._source.line(node.start)

    def _include(self, node: nodes.TemplateCallNode | nodes.BlockNode, dot: Any) -> None:
        argument = self._pipeline(node.pipeline, dot) if node.pipeline else MISSING
        self._at = node
        if node.name not in self._templates:
            raise LookupError("no template has this name; add it with define")
        if len(self._call_lines) >= _DEEPEST_CALL:
            raise ValueError(f"templates call each other more than {_DEEPEST_CALL} deep; end the recursion")
        self._call_lines.append(self._line(node))
        self._enter(self._templates[node.name], argument)
        self._call_lines.pop()

    def _control(self, node: nodes.IfNode | nodes.WithNode | nodes.RangeNode, dot: Any) -> _Jump:
        scope = len(self._variables)
        value = self._pipeline(node.pipeline, dot)
        if isinstance(node, nodes.RangeNode):
            jump = None if self._loop(node, value) else self._run(node.else_body, dot)
        elif _is_true(value):
            jump = self._run(node.body, value if isinstance(node, nodes.WithNode) else dot)
        else:
            jump = self._run(node.else_body, dot)
        del self._variables[scope:]
        return jump

    def _loop(self, node: nodes.RangeNode, value: Any) -> bool:
        """Whether there was anything to loop over."""
        self._at = node.pipeline.commands[-1]
        variables = [self._variable(declared.name) for declared in reversed(node.pipeline.declarations)]
        scope, looped = len(self._variables), False
        for entry in _visits(value, len(variables)):
            looped = True
            for variable, part in zip(variables, entry, strict=False):
                variable[1] = part
            jump = self._run(node.body, entry[0])
            del self._variables[scope:]
            if isinstance(jump, nodes.BreakNode):
                break
        return looped

    def _variable(self, name: str) -> list[Any]:
        for variable in self._variables[::-1]:
            if variable[0] == name:
                return variable
        raise LookupError(f"{name} is not defined here")

    def _pipeline(self, pipeline: nodes.PipeNode, dot: Any) -> Any:
        piped: tuple[Any, ...] = ()
        for command in pipeline.commands:
            value = self._term(command.arguments[0], dot, command, piped)
            piped = (MISSING if value is None else value,)
        for declared in pipeline.declarations:
            if pipeline.is_assignment:
                self._variable(declared.name)[1] = piped[0]
            else:
                self._variables.append([declared.name, piped[0]])
        return piped[0]

    def _term(self, term: nodes.TermNode, dot: Any, command: nodes.CommandNode | None, piped: Sequence[Any]) -> Any:
        """The value of a term, which is called with the rest of the command if it leads one."""
        self._at = place = command or term
        operands = command.arguments[1:] if command else ()
        fields: tuple[str, ...] = ()
        match term:
            case nodes.FieldNode():
                value, fields = dot, term.fields
            case nodes.IdentifierNode(name="and" | "or"):
                return self._logic(term.name == "or", operands, piped, dot)
            case nodes.IdentifierNode():
                return self._call(term.name, FUNCTIONS[term.name], operands, piped, dot)
            case nodes.VariableNode():
                value, fields = self._variable(term.name)[1], term.fields
            case nodes.ParenthesizedNode():
                value, fields = self._pipeline(term.pipeline, dot), term.fields
                self._at = place
            case nodes.DotNode():
                value = dot
            case nodes.NilNode():
                raise TypeError("nil is not a command")
            case _:
                value = constant(term, ANY)
        for name in fields[:-1]:
            value = self._field(value, name, (), (), dot)
        if fields:
            return self._field(value, fields[-1], operands, piped, dot)
        if operands or piped:
            raise TypeError("only a function takes arguments")
        return value

    def _field(self, owner: Any, name: str, operands: Sequence[nodes.TermNode], piped: Sequence[Any], dot: Any) -> Any:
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

    def _logic(self, stop_at: bool, operands: Sequence[nodes.TermNode], piped: Sequence[Any], dot: Any) -> Any:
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
        operands: Sequence[nodes.TermNode],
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

    def _argument(self, operand: nodes.TermNode, wanted: str, dot: Any) -> Any:
        self._at = operand
        if isinstance(operand, Constant):
            return constant(operand, wanted)
        value = MISSING if isinstance(operand, nodes.NilNode) else self._term(operand, dot, None, ())
        return _checked(value, wanted)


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
