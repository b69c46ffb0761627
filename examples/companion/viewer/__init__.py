"""An example companion: a second token that can only look, for Prometheus or a script."""

from collections.abc import Mapping

from accounts.credentials import read_credential
from seams.companions import Additions


def additions(environment: Mapping[str, str]) -> Additions:
    """The entry point. Until it is configured, the companion adds nothing."""
    token = read_credential("VIEWER_TOKEN", environment)
    if not token:
        return Additions()
    if len(token) < 16:
        raise ValueError("VIEWER_TOKEN must have at least 16 characters")
    return Additions(apps=("viewer.apps.ViewerConfig",), settings={"VIEWER_TOKEN": token})
