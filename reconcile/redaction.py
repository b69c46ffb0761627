"""Removes secret material from text that others wrote, such as the Engine's errors."""

import json
import re
from collections.abc import Collection
from functools import lru_cache

MASK = "[secret]"
SHORTEST_FRAGMENT = 4


def redact(text: str, secret_values: Collection[str]) -> str:
    pattern = _pattern(frozenset(secret_values)) if text else None
    return pattern.sub(MASK, text) if pattern else text


@lru_cache(maxsize=256)
def _pattern(values: frozenset[str]) -> re.Pattern[str] | None:
    # Go quotes what it reports, and a command or a log splits a value at spaces and line ends.
    pieces = {piece for value in values for piece in value.split() if len(piece) >= SHORTEST_FRAGMENT}
    whole = {value for value in values if value.strip()}
    forms = {form for piece in whole | pieces for form in (piece, json.dumps(piece, ensure_ascii=False)[1:-1])}
    # A very short value is masked only where it stands alone, or every digit in a message could vanish.
    ordered = sorted(forms, key=len, reverse=True)
    escaped = (re.escape(f) if len(f) >= SHORTEST_FRAGMENT else rf"(?<!\w){re.escape(f)}(?!\w)" for f in ordered)
    return re.compile("|".join(escaped)) if forms else None
