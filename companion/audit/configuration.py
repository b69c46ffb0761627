"""The audit log is on whenever there are names to put in it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from companion.access import configuration as access
from companion.configured import as_settings
from reconcile.errors import ReconcileError
from seams.companions import Additions

VARIABLE = "SWARMCLI_CD_AUDIT_DAYS"
USUAL_DAYS = "90"


@dataclass(frozen=True)
class Audit:
    retention: timedelta


def additions(environment: Mapping[str, str]) -> Additions:
    if not access.is_on(environment):
        if VARIABLE in environment:
            raise ReconcileError(f"{VARIABLE} is set, but the audit log needs SSO or {access.VARIABLE}=true")
        return Additions()
    if not re.fullmatch("[1-9][0-9]{0,4}", days := environment.get(VARIABLE, USUAL_DAYS).strip()):
        raise ReconcileError(f"{VARIABLE} must be a number of days, from 1 to 99999")
    return Additions(apps=("companion.audit",), settings=as_settings(Audit(timedelta(days=int(days)))))
