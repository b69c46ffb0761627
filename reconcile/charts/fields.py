"""Reads the keys of a small YAML file, gathering every fault."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

from reconcile.errors import InputError, Problem
from reconcile.yamlfile import Document, KeyPath, read_flag, unknown_key


@dataclass(frozen=True)
class Field:
    """One place in a document. A reader that finds a fault notes it and answers with a default."""

    document: Document
    value: Any = field(repr=False)
    path: KeyPath = ()
    problems: list[Problem] = field(default_factory=list)

    @classmethod
    def root(cls, document: Document) -> Self:
        return cls(document, document.value)

    def __getitem__(self, key: str) -> Self:
        value = self.value.get(key) if isinstance(self.value, dict) else None
        return replace(self, value=value, path=(*self.path, key))

    def report(self, message: str) -> None:
        self.problems.append(self.document.problem(self.path, message))

    def finish(self) -> None:
        if self.problems:
            raise InputError(self.problems)

    def is_mapping(self, only: Collection[str] = ()) -> bool:
        if not isinstance(self.value, dict | None):
            self.report("must be a mapping of keys to values")
            return False
        for key in self.value or ():
            if only and key not in only:
                self[key].report(unknown_key(key, only))
        return True

    def items(self) -> list[Self]:
        if not isinstance(self.value, list):
            if self.value is not None:
                self.report("must be a list")
            return []
        return [replace(self, value=item, path=(*self.path, index)) for index, item in enumerate(self.value)]

    def text(self, *, required: bool = False) -> str:
        """As it was typed, so that `1.10` stays 1.10."""
        if isinstance(self.value, dict | list):
            self.report("must be a single value, not a list or a mapping")
            return ""
        text = "" if self.value is None else (self.document.typed(self.path) or "").strip()
        if required and not text:
            self.report("is required")
        return text

    def checked(self, check: Callable[[str], object]) -> str:
        """Text that is required, and for which the check raises no ValueError."""
        try:
            if text := self.text(required=True):
                check(text)
        except ValueError as error:
            self.report(str(error))
        return text

    def flag(self, *, default: bool) -> bool:
        flag = read_flag(text := self.text())
        if text and flag is None:
            self.report("must be true or false")
        return default if flag is None else flag

    def check_api_version(self) -> None:
        if self["apiVersion"].text() not in ("", "v1"):
            self["apiVersion"].report("must be v1, or left out")
