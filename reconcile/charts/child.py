"""The template process: answers one request after another until its parent goes away."""

import math
import os
import pickle
import resource
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from reconcile import limits
from reconcile.charts.archive import unpack
from reconcile.charts.gotemplate.chart import render_templates
from reconcile.charts.job import Archive, Job, OutOfTime, Rendering, explain
from reconcile.errors import InputError, Problem

MEMORY_BYTES = 512 * limits.MIB
_TICK_SECONDS = 0.1
_GRACE_SECONDS = 2
_STACK_FRAMES = 4000


def main() -> None:
    connection, cpu_seconds, parent = Connection(int(sys.argv[1])), float(sys.argv[2]), os.getppid()
    with suppress(ValueError):  # The host's own limit is lower.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.setrecursionlimit(_STACK_FRAMES)
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(_answer(connection.recv(), cpu_seconds, parent))
            connection.send(_is_fit_for_more())


def _is_fit_for_more() -> bool:
    """What one chart left in the caches must not count against the next one's memory."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() < MEMORY_BYTES // 4
    return True


def _answer(request: Job | Archive, cpu_seconds: float, parent: int) -> bytes:
    """The result, or else a tuple of problems, pickled."""
    try:
        if isinstance(request, Job) and request.schema:
            # Importing jsonschema is slow: charts with no schema skip it, and it does not count against the chart.
            import reconcile.charts.schema  # noqa: F401
        with _supervised(cpu_seconds, parent):
            answer = pickle.dumps(unpack(request) if isinstance(request, Archive) else _render(request))
        if len(answer) > 2 * limits.RELEASE_BYTES:
            raise MemoryError
        return answer
    except InputError as error:
        return pickle.dumps(error.problems)
    except (OutOfTime, MemoryError, RecursionError) as error:
        return pickle.dumps((Problem(request.name, explain(error)),))
    except Exception as error:
        # Only the type, since the text may quote secret material.
        return pickle.dumps((Problem(request.name, f"cannot be read ({type(error).__name__}); please report this"),))


def _render(job: Job) -> Rendering:
    if job.schema:
        from reconcile.charts.schema import check_values

        check_values(job.schema, job.values)
    return render_templates(job)


@contextmanager
def _supervised(cpu_seconds: float, parent: int) -> Iterator[None]:
    """Counts processor time, so that a busy host fails no chart. The kernel ends what no signal can interrupt."""
    deadline = time.process_time() + cpu_seconds

    def check(*_: object) -> None:
        if os.getppid() != parent:
            os._exit(0)
        if time.process_time() > deadline:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise OutOfTime(cpu_seconds)

    _, ceiling = resource.getrlimit(resource.RLIMIT_CPU)
    resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(deadline) + _GRACE_SECONDS, ceiling))
    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
