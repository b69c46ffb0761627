"""A running operation: redrawn in place on a terminal, else a line for each change."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from typing import Protocol

from cdproject.cli.screen import Screen
from cdproject.cli.views.words import state
from reconcile.status import ServiceProgress

_MOST_URGENT_FIRST = {"failed": 0, "progressing": 1, "queued": 2}


class Progress(Protocol):
    def __call__(self, phase: str, services: list[ServiceProgress]) -> None: ...


def service_row(service: ServiceProgress) -> list[str]:
    counts = f"{service['running']}/{service['desired']}"
    return [service["name"], state(service["state"]), counts, service.get("message", "")]


@contextmanager
def showing_progress(screen: Screen) -> Iterator[Progress]:
    yield from _redrawn(screen) if screen.width else _logged(screen)


def _logged(screen: Screen) -> Iterator[Progress]:
    last_phase = ""
    last: dict[str, ServiceProgress] = {}

    def show(phase: str, services: list[ServiceProgress]) -> None:
        nonlocal last_phase
        if phase and phase != last_phase:
            screen.line(last_phase := phase)
        width = max((len(service["name"]) for service in services), default=0)
        for service in services:
            if last.get(service["name"]) != service:
                last[service["name"]] = service
                name, word, *rest = service_row(service)
                screen.rows([[name.ljust(width), word.ljust(len("progressing")), *rest]], indent=2)
        screen.stream.flush()

    yield show


def _redrawn(screen: Screen) -> Iterator[Progress]:
    # Loading these would slow every other command.
    from rich.console import Console, Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console = Console(file=screen.stream, no_color=not screen.colour)
    spinner = Spinner("dots")
    latest: list[ServiceProgress] = []

    def drawn(rows: list[list[str]], indent: int) -> Text:
        Screen(buffer := StringIO(), console.width - 2, screen.colour).rows(rows, indent)
        return Text.from_ansi(buffer.getvalue().rstrip("\n"))

    def show(phase: str, services: list[ServiceProgress]) -> None:
        latest[:] = services
        if len(services) >= console.height - 1:
            services = sorted(services, key=lambda each: _MOST_URGENT_FIRST.get(each["state"], 3))
        spinner.update(text=drawn([[phase]], 0))
        live.update(Group(spinner, drawn([service_row(service) for service in services], 2)))

    try:
        with Live(console=console, transient=True, refresh_per_second=10) as live:
            yield show
    finally:
        screen.rows([service_row(service) for service in latest], indent=2)
