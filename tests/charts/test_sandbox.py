"""The template process: its limits, its isolation and its lifetime."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from reconcile.charts.sandbox import Sandbox
from reconcile.errors import InputError
from tests.support.charts import job
from tests.support.waiting import eventually

ENDLESS = "\n{{ range 9000000000000 }}{{ end }}"
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def limited():
    sandbox = Sandbox(cpu_seconds=1)
    yield sandbox
    sandbox.close()


@pytest.fixture
def patient():
    sandbox = Sandbox(cpu_seconds=60)
    yield sandbox
    sandbox.close()


def process_of(sandbox):
    assert sandbox.render(job("{{ add 1 2 }}")).outputs["t"].text == "3"
    return sandbox._idle[-1].process.pid


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (ENDLESS, "t.yaml:2: at <9000000000000>: takes longer than the limit of 1s"),
        ('{{ repeat 4000000000 "x" | len }}', 'at <repeat 4000000000 "x">: needs more memory'),
        ("{{ until 4000000000 | len }}", "needs more memory"),
        ('{{ range 20 }}{{ repeat 1000000 "x" }}{{ end }}', "larger than the limit of 10 MiB"),
        ('{{ $d := dict }}{{ set $d "d" $d }}', "nests too deeply"),
        ('{{ $_ := set .Values "self" .Values }}', "nests too deeply"),
    ],
)
def test_a_runaway_template_is_refused_and_the_next_one_renders(limited, template, message):
    with pytest.raises(InputError, match=message):
        limited.render(job(template))
    assert process_of(limited)


def test_a_pattern_that_would_backtrack_is_simply_answered(limited):
    template = '{{ regexMatch "^(a+)+$" (print (repeat 5000 "a") "b") }}'
    assert limited.render(job(template)).outputs["t"].text == "false"


@pytest.mark.parametrize(
    ("schema", "message"),
    [('{"$ref": "#"}', "nests too deeply"), ('{"patternProperties": {"^(a+)+$": {}}}', "takes longer")],
)
def test_a_runaway_schema_is_refused(limited, schema, message):
    with pytest.raises(InputError, match=f"values.schema.json: {message}"):
        limited.render(job("", "a" * 60 + "b: 1", schema=schema))
    assert process_of(limited)


def test_the_process_is_reused_and_replaced_if_it_dies(patient):
    first = process_of(patient)
    assert process_of(patient) == first
    os.kill(first, signal.SIGKILL)
    eventually(lambda: state(first) == "Z")
    assert process_of(patient) != first


def test_the_process_sees_neither_the_environment_nor_the_current_folder(patient, tmp_path, monkeypatch):
    (tmp_path / "gotpl.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", str(tmp_path), *sys.path])
    monkeypatch.setenv("GIT_TOKEN", "hunter2")
    assert Path(f"/proc/{process_of(patient)}/environ").read_bytes() == b"TZ=UTC\0"


def test_a_slow_chart_holds_up_no_other(patient):
    busy = process_of(patient)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(patient.render, job(ENDLESS))
        eventually(lambda: not patient._idle)
        assert process_of(patient) != busy
        assert not slow.done()
        os.kill(busy, signal.SIGKILL)
        assert "the template process failed" in str(slow.exception())
        assert not isinstance(slow.exception(), InputError)


@pytest.mark.parametrize("then", ["input()", f"sandbox.render(job({ENDLESS!r}))"], ids=["idle", "busy"])
def test_the_process_dies_with_its_parent(then):
    script = (
        "from reconcile.charts.sandbox import Sandbox; from tests.support.charts import job;"
        "sandbox = Sandbox(600); sandbox.render(job('')); print(sandbox._idle[0].process.pid, flush=True);" + then
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        child = int(parent.stdout.readline())
        eventually(lambda: state(child) == ("S" if then == "input()" else "R"))
        parent.kill()
    eventually(lambda: state(child) == "Z", timeout=20)
