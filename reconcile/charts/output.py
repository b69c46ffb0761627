"""A template's output, with where each line came from and which parts are secret."""

from dataclasses import dataclass, field

from reconcile import limits

WITHHELD = "the details are withheld because they may show secret material"


@dataclass(frozen=True)
class Output:
    text: str = field(repr=False)
    source_lines: list[int] = field(repr=False)
    """For each line of the text, the line of the template that began it."""
    secret_spans: list[tuple[int, int]]


class OutputWriter:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self._length = 0
        self._source_lines = [1]
        self._secret_spans: list[tuple[int, int]] = []

    def write(self, text: str, line: int, *, verbatim: bool = False, secret: bool = False) -> None:
        end = self._length + len(text)
        if end > limits.FILE_BYTES:
            raise ValueError(f"the output is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB")
        if breaks := text.count("\n"):
            self._source_lines += range(line + 1, line + 1 + breaks) if verbatim else [line] * breaks
        if secret and text:
            self._secret_spans.append((self._length, end))
        self._parts.append(text)
        self._length = end

    def finish(self) -> Output:
        return Output("".join(self._parts), self._source_lines, self._secret_spans)
