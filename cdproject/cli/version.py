"""The version command."""


def version() -> None:
    """Print the version of this program and of its chart engine."""
    # Help and completion should not wait for these.
    from importlib import metadata

    from reconcile.charts.package import ENGINE_VERSION

    print(f"swarmcli-cd {metadata.version('swarmcli-cd')} (chart engine {ENGINE_VERSION})")
