"""Version constraints, as Masterminds/semver 3.5 answers them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconcile.charts.semver import Version, satisfies


@pytest.mark.parametrize(
    ("constraint", "inside", "outside"),
    [
        (">= 1.13.0", "2.2.2", "1.12.9"),
        ("1.2", "v1.2.9", "1.3.0"),
        (">1.2", "1.3.0", "1.2.9"),
        ("<=1.x", "1.9.0", "2.0.0"),
        ("!=1.2.x", "1.3.0", "1.2.5"),
        ("~1.2.3", "1.2.9", "1.3.0"),
        ("^1.2", "1.9.0", "2.0.0"),
        ("^0.2.1", "0.2.5", "0.3.0"),
        ("^0.0.2", "0.0.2", "0.0.3"),
        ("1.1 - 1.4", "1.4.7", "1.5.0"),
        (">=1, <2 || 3", "3.1.0", "2.0.0"),
        ("*", "0.0.1", "1.0.0-rc.1"),
        (">=1.0.0-rc.2 <2", "1.0.0-rc.10", "1.0.0-rc.1"),
    ],
)
def test_a_constraint_admits_only_its_versions(constraint, inside, outside):
    assert satisfies(constraint, Version.parse(inside))
    assert not satisfies(constraint, Version.parse(outside))


@pytest.mark.parametrize("constraint", ["", "latest", ">=1,", "1 ||", "==1.0.0", "1.2.3.4", ">1 " * 999])
def test_a_malformed_constraint_is_refused(constraint):
    with pytest.raises(ValueError, match="constraint"):
        satisfies(constraint, Version.parse("1.0.0"))


VERSIONS = st.builds(Version, st.tuples(*[st.integers(0, 3)] * 3))


@given(VERSIONS, VERSIONS)
def test_exactly_one_comparison_holds(bound, version):
    assert sum(satisfies(f"{operator}{bound}", version) for operator in "<=>") == 1
