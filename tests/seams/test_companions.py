import pytest

from seams.companions import Additions, discover
from seams.registry import SeamError


@pytest.fixture
def install(tmp_path, monkeypatch, name):
    monkeypatch.syspath_prepend(tmp_path)

    def install(companion, arguments):
        module = f"{companion}_{name}"
        source = f"from seams.companions import Additions\nadd = lambda environment: Additions({arguments})"
        (tmp_path / f"{module}.py").write_text(source)
        (metadata := tmp_path / f"{module}-1.dist-info").mkdir()
        (metadata / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[swarmcli_cd.companions]\n{companion} = {module}:add\n")

    return install


def test_additions_are_merged_in_the_order_of_their_names(install):
    install("b", "('shared', 'b'), ('b.M',), {'SAME': 1}")
    install("a", "('shared', environment['APP']), settings={'SAME': 1, 'OWN': 2}")
    assert discover({"APP": "a"}) == Additions(("shared", "a", "b"), ("b.M",), {"SAME": 1, "OWN": 2})


def test_companions_that_disagree_on_a_setting_are_named(install):
    install("a", "settings={'LOGIN_URL': '/a'}")
    install("b", "settings={'LOGIN_URL': '/b'}")
    with pytest.raises(SeamError, match="a and b disagree on the setting LOGIN_URL"):
        discover({})
