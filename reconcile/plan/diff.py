"""The difference between two manifests, as text."""

from difflib import SequenceMatcher
from functools import lru_cache

from reconcile import yamlfile


@lru_cache(maxsize=64)
def manifest_diff(old: str, new: str) -> str:
    """Every line of both, after a space, `-` or `+`. Each service or other entry is compared only with itself."""
    before, after = _entries(old), _entries(new)
    lines = []
    for key in sorted(before.keys() | after.keys()):
        was, now = before.get(key, []), after.get(key, [])
        steps = [("equal", 0, len(was), 0, 0)] if was == now else SequenceMatcher(None, was, now).get_opcodes()
        for change, start, end, new_start, new_end in steps:
            lines += [(" " if change == "equal" else "-") + line for line in was[start:end]]
            lines += ["+" + line for line in now[new_start:new_end] if change != "equal"]
    return "".join(f"{line}\n" for line in lines)


def _entries(manifest: str) -> dict[tuple[str, ...], list[str]]:
    """The lines under each key of the first two levels, laid out by our own dumper whoever wrote them."""
    entries: dict[tuple[str, ...], list[str]] = {}
    for section, content in (yamlfile.load(manifest.encode(), "the manifest").value or {}).items():
        if not (content and isinstance(content, dict)):
            entries[section,] = _lines({section: content})
            continue
        for key, value in content.items():
            heading, *entries[section, key] = _lines({section: {key: value}})
            entries[section,] = [heading]
    return entries


def _lines(value: object) -> list[str]:
    return yamlfile.dump(value).replace("\n...\n", "\n").split("\n")[:-1]
