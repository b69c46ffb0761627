"""Which implementations are in force, for the start-up log, the capabilities and the workers' heartbeats."""

from seams import authz, extension, feature, notify, secrets, swarms


def active() -> dict[str, str | list[str]]:
    """By seam: one name where implementations replace each other, and a list where they add up."""
    seams = (
        swarms.registry,
        authz.authorizer,
        notify.notifiers,
        secrets.provider,
        feature.reporter,
        extension.extensions,
    )
    return {seam.seam: seam.active() for seam in seams}
