from dataclasses import replace

import pytest

from tests.support.manifests import service, stack
from tests.support.plans import live_object, plan, release, snapshot

NETWORK = {"driver_opts": {"encrypted": ""}, "ipam": {"config": [{"subnet": "10.9.0.1/24"}]}}
ALLOCATED = {"Driver": "overlay", "Options": {"encrypted": ""}, "IPAM": {"Config": [{"Subnet": "10.9.0.1/24"}]}}


@pytest.mark.parametrize(
    ("live", "changed"),
    [
        (ALLOCATED, None),
        (ALLOCATED | {"IPAM": {"Config": [{"Subnet": "10.9.0.0/24"}]}}, None),
        ({"Driver": "", "Options": None, "IPAM": {"Config": None}}, None),
        (ALLOCATED | {"IPAM": {"Config": [{"Subnet": "10.9.1.0/24"}]}}, "subnet"),
        (ALLOCATED | {"Options": {}, "Attachable": True}, "attachable and driver_opts"),
    ],
)
def test_a_network_has_changed_only_if_it_differs_in_more_than_the_engines_spelling(live, changed):
    existing = replace(live_object("network", "shop_default", "shop"), spec=live)
    refusals = plan([release(stack({"networks": {"default": NETWORK}}, web=service()))], snapshot(existing)).refusals
    assert [f"cannot change the {changed} of" in each for each in refusals] == ([True] if changed else [])
