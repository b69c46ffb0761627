"""How states, commits, counts and times are written."""

from datetime import UTC, datetime

from cdproject.cli.screen import Style, Styled

_STATES = {
    Style.GREEN: "synced healthy converged deployed succeeded ok",
    Style.YELLOW: "out-of-sync progressing detected pending suspended install upgrade modified unexpected orphaned",
    Style.RED: "degraded missing failed rolled-back incompatible",
    Style.DIM: "unknown queued superseded unmanaged",
}
_STYLES = {word: style for style, words in _STATES.items() for word in words.split()}
_AGES = (("d", 86400), ("h", 3600), ("m", 60))


def state(word: str, detail: str = "") -> Styled:
    return Styled(f"{word} {detail}".strip(), _STYLES.get(word, Style.PLAIN))


def problem(text: str | None) -> Styled:
    return Styled(text or "", Style.RED)


def caution(text: str | None) -> Styled:
    return Styled(text or "", Style.YELLOW)


def heading(text: str) -> Styled:
    return Styled(text, Style.BOLD)


def short(commit: str | None) -> str:
    return (commit or "")[:7]


def at(commit: str | None) -> str:
    return f" at {short(commit)}" if commit else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def when(moment: str | None) -> str:
    if not moment:
        return "never"
    seconds = max(int((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()), 0)
    age = next((f"{seconds // size}{unit}" for unit, size in _AGES if seconds >= size), f"{seconds}s")
    return f"{moment} ({age} ago)"
