"""Image references, and when a service is running one."""

from reconcile.desired import IMAGE_LABEL, Json
from reconcile.observed import container
from reconcile.stacks.images import tagged_image


def image(spec: Json) -> str:
    return str(container(spec).get("Image", ""))


def digest(reference: str) -> str:
    return reference.partition("@")[2]


def pinned(reference: str, to: str) -> str:
    return f"{reference}@{to}" if to and "@" not in reference else reference


def same(live: str, wanted: str) -> bool:
    """`wanted` is in the converter's spelling; a person may have used any."""
    try:
        return live == wanted or tagged_image(live) == wanted
    except ValueError:
        return False


def runs(live: Json, reference: str) -> bool:
    """Whether a service was deployed from this reference and nobody has given it another."""
    deployed_from = (live.get("Labels") or {}).get(IMAGE_LABEL, reference)
    return same(deployed_from, reference) and same(image(live), pinned(reference, digest(image(live))))
