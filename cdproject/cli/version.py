"""The version command."""

from importlib import metadata


def version() -> None:
    """Print this program's version."""
    print(f"swarmcli-cd {metadata.version('swarmcli-cd')}")
