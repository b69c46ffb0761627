import re
import subprocess
import sys
from pathlib import Path
from threading import Event

import pytest

from seams import authz, notify, registry
from seams.registry import List, SeamError, Slot

ROOT = Path(__file__).parents[2]


@pytest.fixture
def starting(monkeypatch):
    monkeypatch.setattr(registry, "settled", Event())


@pytest.mark.parametrize("order", [1, -1])
def test_a_companion_beats_the_default_in_either_order(starting, order):
    slot = Slot("swarms")
    for enter, name in [(slot.set_default, "local"), (slot.register, "fleet")][::order]:
        enter(name, name.upper())
    assert (slot.active(), slot.get()) == ("fleet", "FLEET")


def test_two_replacements_are_refused_by_name(starting):
    slot = Slot("authz")
    slot.register("ldap", object())
    with pytest.raises(SeamError, match="ldap and sso both replace the authz seam"):
        slot.register("sso", object())


def test_a_list_keeps_all_and_refuses_a_name_twice(starting):
    seam = List("notify")
    seam.register("log", 1)
    seam.register("chat", 2)
    assert seam.all() == {"log": 1, "chat": 2}
    with pytest.raises(SeamError, match="named log"):
        seam.register("log", 3)


@pytest.mark.parametrize("seam", [authz.authorizer, notify.notifiers])
def test_registering_after_start_up_is_refused(seam):
    with pytest.raises(SeamError, match=r"late registered .* after start-up"):
        seam.register("late", object())


def test_the_contracts_load_neither_django_nor_docker_nor_the_rest_of_us():
    script = "import sys, seams.report, seams.companions; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert not {"django", "docker", "reconcile", "api", "accounts"} & set(loaded)


def test_nothing_but_the_capabilities_reads_the_feature_report():
    sources = [path for package in ROOT.glob("*/__init__.py") for path in package.parent.rglob("*.py")]
    readers = [str(path.relative_to(ROOT)) for path in sources if re.search(r"\breporter\.get\(", path.read_text())]
    assert readers == ["api/discovery.py"]
