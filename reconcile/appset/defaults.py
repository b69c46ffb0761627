"""How `defaults` goes under an application."""

from typing import Any

PERSONAL_KEYS = ("name", "self")
SOURCE_KINDS = ("compose", "chart", "releaseFile")


def with_defaults(application: Any, defaults: dict[str, Any]) -> Any:
    """Mappings merge, `allow` lists add up, and all else is replaced."""
    if not isinstance(application, dict):
        return application
    shared = {key: value for key, value in defaults.items() if key not in PERSONAL_KEYS}
    source, shared_source = application.get("source"), shared.get("source")
    if isinstance(source, dict) and isinstance(shared_source, dict):
        # Defaults for stack files must not make a chart application both.
        other_kinds = [kind for kind in SOURCE_KINDS if source.get(kind) in (None, "")]
        if len(other_kinds) < len(SOURCE_KINDS):
            shared["source"] = {key: value for key, value in shared_source.items() if key not in other_kinds}
    return _merge(application, shared, adds_up=False)


def _merge(own: Any, shared: Any, adds_up: bool) -> Any:
    if isinstance(own, dict) and isinstance(shared, dict):
        return shared | {key: _merge(value, shared.get(key), adds_up or key == "allow") for key, value in own.items()}
    if adds_up and isinstance(own, list) and isinstance(shared, list):
        return own + shared
    return shared if own is None else own
