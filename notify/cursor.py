"""How far one client has read the event log. As text, it is the id of a server-sent event."""

import re
from dataclasses import dataclass
from typing import Self

from django.db.models import Q

WINDOW = 500
"""For how many later ids a skipped one is remembered."""

_WINDOW_BITS = (1 << WINDOW) - 1
_TEXT = re.compile(rf"([0-9]{{1,18}})(?:-([0-9a-f]{{1,{WINDOW // 4}}}))?")


@dataclass(frozen=True)
class Cursor:
    """PostgreSQL ids commit out of order, so the newest alone would not say what has been read."""

    newest: int = 0
    skipped: int = 0
    """Bit N is set if the id `newest - N - 1` has not been read."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError."""
        if not (match := _TEXT.fullmatch(text)):
            raise ValueError("must be the id of an event")
        return cls(int(match[1]), int(match[2] or "0", 16))

    def __str__(self) -> str:
        return f"{self.newest}-{self.skipped:x}" if self.skipped else str(self.newest)

    @property
    def skipped_ids(self) -> list[int]:
        return [self.newest - bit - 1 for bit in range(self.skipped.bit_length()) if self.skipped >> bit & 1]

    def unread(self) -> Q:
        return Q(id__gt=self.newest) | Q(id__in=self.skipped_ids)

    def past(self, read: int) -> "Cursor":
        step = min(abs(read - self.newest), WINDOW + 1)
        if read <= self.newest:
            return Cursor(self.newest, self.skipped & ~(1 << step >> 1))
        jumped = (1 << step - 1) - 1
        return Cursor(read, (self.skipped << step | jumped) & _WINDOW_BITS)
