"""Roles and named tokens are on with SSO, or by their own switch."""

from collections.abc import Mapping

from companion.inputs import read_switch
from companion.sso import configuration as sso
from seams.companions import Additions

VARIABLE = "SWARMCLI_CD_ACCOUNTS"


def is_on(environment: Mapping[str, str]) -> bool:
    return read_switch(VARIABLE, environment) or sso.is_on(environment)


def additions(environment: Mapping[str, str]) -> Additions:
    return Additions(apps=("companion.access",) if is_on(environment) else ())
