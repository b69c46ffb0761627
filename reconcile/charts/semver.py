"""Semantic versions, and constraints on them in the syntax of Masterminds/semver."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

_LABELS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_SUFFIX = rf"(?:-({_LABELS}))?(?:\+({_LABELS}))?"
_VERSION = re.compile(rf"v?([0-9]+(?:\.[0-9]+){{0,2}}){_SUFFIX}")
_PATTERN = r"v?((?:[0-9]+|[xX*])(?:\.(?:[0-9]+|[xX*])){0,2})" + _SUFFIX
_TERM = re.compile(rf"\s*(>=|=>|<=|=<|!=|~>|[=<>~^]|)\s*{_PATTERN}(?:\s*,(?=.)|\s+|\Z)")
_RANGE = re.compile(rf"(?P<low>{_PATTERN})\s+-\s+(?P<high>{_PATTERN})")
_LONGEST = 512


@dataclass(frozen=True)
class Version:
    numbers: tuple[int, ...]
    prerelease: str = ""
    metadata: str = field(default="", compare=False)
    original: str = field(default="", compare=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads `1.2.3`, and also `v1.2`."""
        match = _VERSION.fullmatch(text) if len(text) <= _LONGEST else None
        if not match or re.search(r"(?:^|\.)0[0-9]+(?:\.|$)", match[2] or ""):
            raise ValueError("not a semantic version, such as 1.2.3")
        numbers = (*map(int, match[1].split(".")), 0, 0)[:3]
        if max(numbers) >= 2**64:
            raise ValueError("a number in the version is too large")
        return cls(numbers, match[2] or "", match[3] or "", text)

    def __str__(self) -> str:
        core = ".".join(map(str, self.numbers))
        return core + (self.prerelease and f"-{self.prerelease}") + (self.metadata and f"+{self.metadata}")

    def compare(self, other: "Version") -> int:
        ours, theirs = self._precedence(), other._precedence()
        return (ours > theirs) - (ours < theirs)

    def _precedence(self) -> tuple[tuple[int, ...], bool, list[tuple[int, int, str]]]:
        labels = [(0, int(label), "") if label.isdigit() else (1, 0, label) for label in self.prerelease.split(".")]
        return self.numbers, not self.prerelease, labels


@dataclass(frozen=True)
class _Term:
    operator: str
    bound: Version
    given: int
    """How many numbers come before a wildcard or the end: two in `1.2` and in `1.2.x`."""

    def order(self, version: Version) -> int:
        """Whether the version is below, among or above those that the term spells."""
        if self.given == 3:
            return version.compare(self.bound)
        ours, theirs = version.numbers[: self.given or 2], self.bound.numbers[: self.given or 2]
        return (ours > theirs) - (ours < theirs)

    def starts_series(self, version: Version, length: int) -> bool:
        return version.compare(self.bound) >= 0 and version.numbers[:length] == self.bound.numbers[:length]


def _tilde(term: _Term, version: Version) -> bool:
    anything = term.given in (0, 3) and not any(term.bound.numbers)
    return term.starts_series(version, 0 if anything else min(term.given, 2))


def _caret(term: _Term, version: Version) -> bool:
    given = term.bound.numbers[: term.given]
    return term.starts_series(
        version, next((place for place, number in enumerate(given, 1) if number), len(given) or 3)
    )


def _equal(term: _Term, version: Version) -> bool:
    return version == term.bound if term.given == 3 else _tilde(term, version)


def _unequal(term: _Term, version: Version) -> bool:
    if term.given == 0:
        return version != term.bound
    return term.order(version) != 0 or (term.given == 2 and version.prerelease != term.bound.prerelease)


_OPERATORS: dict[str, Callable[[_Term, Version], bool]] = {
    **dict.fromkeys(("", "="), _equal),
    **dict.fromkeys(("~", "~>"), _tilde),
    **dict.fromkeys((">=", "=>"), lambda term, version: version.compare(term.bound) >= 0),
    **dict.fromkeys(("<=", "=<"), lambda term, version: term.order(version) <= 0),
    "<": lambda term, version: version.compare(term.bound) < 0,
    ">": lambda term, version: (term.order(version) if term.given else version.compare(term.bound)) > 0,
    "!=": _unequal,
    "^": _caret,
}


def satisfies(constraint: str, version: Version) -> bool:
    """Raises ValueError if the constraint cannot be read. A prerelease only matches terms that name one."""
    if len(constraint) > _LONGEST:
        raise ValueError(f"the version constraint is longer than {_LONGEST} characters")
    alternatives = [_terms(text) for text in _RANGE.sub(r">=\g<low> <=\g<high>", constraint).split("||")]
    return any(
        all(_OPERATORS[term.operator](term, version) for term in terms)
        for terms in alternatives
        if not version.prerelease or any(term.bound.prerelease for term in terms)
    )


def _terms(text: str) -> list[_Term]:
    terms: list[_Term] = []
    text = text.strip()
    while text or not terms:
        match = _TERM.match(text)
        if not match:
            raise ValueError("not a version constraint, such as >=1.2.0")
        numbers = re.findall("[0-9]+", re.split("[xX*]", match[2])[0])
        bound = Version.parse((".".join(numbers) or "0") + (f"-{match[3]}" if match[3] else ""))
        terms.append(_Term(match[1], bound, len(numbers)))
        text = text[match.end() :]
    return terms
