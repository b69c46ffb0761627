"""Puts keyed digests in the place of secret material, in all that is shown or recorded of a release."""

import json
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from reconcile import yamlfile
from reconcile.charts.fragments import walk
from reconcile.charts.job import TemplateFile
from reconcile.charts.manifest import Manifest
from reconcile.charts.secret_marks import holds_secret, is_secret, scalars, unmark
from reconcile.desired import Json, KeyedDigest, Stack
from reconcile.errors import Problem
from reconcile.files import File
from reconcile.yamlfile import KeyPath, format_path

_DIGEST_CHARACTERS = 12
# Anything shorter turns up in ordinary text by chance, and removing it there would show what it is.
_SHORTEST_SOUGHT = 4
_WORD = re.compile(r"\w+")
_OBJECTS = ("networks", "volumes", "configs", "secrets")


@dataclass(frozen=True)
class Masker:
    release: str
    digest: KeyedDigest
    values: Json
    manifest: Manifest
    public: Container[str]

    def masked_values(self) -> Json:
        masked: Json = self._masked(self.values, self.values, ("values",))
        return masked

    def file(self, path: str, file: File) -> bytes:
        return self._mask(("files", path), file.data.hex()).encode() if file.sensitive else file.data

    def stack(self, stack: Stack) -> Stack:
        if not self._secret_values:
            return stack
        marked = self.manifest.marked
        document = yamlfile.load(stack.manifest.encode(), self.manifest.origin).value
        return replace(
            stack,
            manifest=yamlfile.dump(self._masked(document, marked, ())),
            services=tuple(
                replace(service, sensitive=service.sensitive or self._is_sensitive(service.key))
                for service in stack.services
            ),
            warnings=tuple(map(self._scrubbed, stack.warnings)),
            secret_values=stack.secret_values | self._secret_values,
        )

    def problem(self, problem: Problem) -> Problem:
        """A message may quote a part of the value that it is about, such as one port of a mapping."""
        if not self._secret_values:
            return problem
        key, words = problem.key, set()
        for path, (place, value) in self._secret_places.items():
            if is_secret(path[-1]) and _is_within(problem.key, place):
                key = self._masked_path(path)
            if problem.key and (_is_within(problem.key, place) or _is_within(place, problem.key)):
                words.update(_WORD.findall(str(value).lower()))
        message = _WORD.sub(
            lambda word: self._mask((), word[0]) if word[0].lower() in words else word[0], problem.message
        )
        return replace(problem, key=key, message=self._scrubbed(message))

    def _is_sensitive(self, key: str) -> bool:
        marked = self.manifest.marked
        service = marked["services"][key] or {}
        mounts = {str(part).partition(":")[0] for part in scalars(service.get("volumes"))}
        secret_names = (
            entry.partition("=")[0] for entry in map(str, filter(is_secret, service.get("environment") or ()))
        )
        return (
            holds_secret({name: value for name, value in service.items() if name != "environment"})
            or holds_secret([volume for name, volume in (marked.get("volumes") or {}).items() if name in mounts])
            or any(name not in self.public for name in secret_names)
        )

    @cached_property
    def _secret_places(self) -> dict[KeyPath, tuple[str, Any]]:
        places = {}
        for path, value in walk(self.manifest.marked):
            if secret := [str(part) for part in (*path[-1:], value) if is_secret(part)]:
                places[path] = format_path(path), " ".join(secret)
        return places

    @cached_property
    def _secret_values(self) -> frozenset[str]:
        found = [str(part) for part in scalars([self.values, self.manifest.marked]) if is_secret(part)]
        for fragment in self.manifest.fragments:
            found += (fragment.output.text[start:end] for start, end in fragment.output.secret_spans)
        return frozenset(form for text in found for form in _forms(text))

    def _scrubbed(self, text: str) -> str:
        for secret in sorted(self._secret_values, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SOUGHT and secret not in ("true", "false") and secret in text:
                text = text.replace(secret, self._mask((), secret))
        return text

    def _masked(self, value: Any, marked: Any, path: KeyPath) -> Any:
        if isinstance(value, dict):
            return {
                self._shown(key, (*path, key), is_key=True): self._masked(value[key], marked[key], (*path, key))
                for key in marked
            }
        if isinstance(value, list):
            return [self._masked(item, marked[index], (*path, index)) for index, item in enumerate(value)]
        return self._shown(marked, path) if is_secret(marked) else unmark(value)

    def _shown(self, scalar: Any, path: KeyPath, *, is_key: bool = False) -> Any:
        public = not is_secret(scalar) or _names_an_object(path, is_key=is_key)
        return unmark(scalar) if public else self._mask(path, unmark(scalar))

    def _masked_path(self, path: KeyPath) -> str:
        return format_path(tuple(self._shown(step, path[:end], is_key=True) for end, step in enumerate(path, 1)))

    def _mask(self, path: KeyPath, value: Any) -> str:
        """The place is part of the digest, so that nobody can tell that two secrets are the same."""
        return f"(secret {self.digest(json.dumps([self.release, path, value]).encode())[:_DIGEST_CHARACTERS]})"


def public_words(templates: Iterable[TemplateFile], values: Json) -> frozenset[str]:
    """The keys that git shows in the clear: those of the values, and any word of a template."""
    keys = (path[-1] for path, _ in walk(values) if path and not is_secret(path[-1]))
    words = (word for template in templates for word in re.findall(r"[\w./-]+", template.text))
    return frozenset(str(each) for each in (*keys, *words))


def _forms(text: str) -> Iterator[str]:
    if text := text.strip():
        yield from (text, text.replace("$$", "$"))


def _is_within(key: str, outer: str) -> bool:
    return key.startswith(outer) and key[len(outer) : len(outer) + 1] in ("", ".", "[")


def _names_an_object(path: KeyPath, *, is_key: bool) -> bool:
    """The swarm shows these to everyone, and pruning reads them from the recorded manifest."""
    match path:
        case (section, *_) if section not in ("services", *_OBJECTS):
            return False
        case (_,) | (_, _):
            return is_key
        case ("services", _, "networks"):
            return is_key
        case ("services", _, "networks", network):
            return is_key or isinstance(network, int)
        case (section, _, "name" | "external") | (section, _, "external", "name"):
            return section in _OBJECTS
    return False
