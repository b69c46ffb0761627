"""What the template process is asked, and what it answers."""

from dataclasses import dataclass, field

from reconcile.charts.output import Output
from reconcile.desired import Chart, Json


@dataclass(frozen=True)
class TemplateFile:
    name: str
    """Its path inside the chart, by which another template can call it."""
    path: str
    """What errors call it."""
    text: str = field(repr=False)


@dataclass(frozen=True)
class Job:
    release: str
    chart: Chart
    templates: tuple[TemplateFile, ...]
    values: Json = field(repr=False)
    schema: TemplateFile | None = None

    @property
    def name(self) -> str:
        return f"chart {self.chart.name}"


@dataclass(frozen=True)
class Archive:
    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Rendering:
    outputs: dict[str, Output] = field(repr=False)
    values: Json = field(repr=False)
    """The values as the templates left them."""
    repeatable: bool


class OutOfTime(BaseException):
    """Not an Exception, so that no library's handler swallows it."""


def explain(error: BaseException) -> str:
    """The message for a request that ran into a limit, or else the error's own."""
    if isinstance(error, OutOfTime):
        return f"takes longer than the limit of {error.args[0]:g}s; look for an endless loop or a costly pattern"
    if isinstance(error, MemoryError):
        return "needs more memory than a chart may use; look for a huge string or list"
    if isinstance(error, RecursionError):
        return "nests too deeply; look for something that contains or refers to itself"
    return str(error)
