"""Writes a proposal as a person would: what is shared under `defaults`, short lists on one line, and comments."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from reconcile import yamlfile
from reconcile.desired import Json
from reconcile.offline.drafts import Draft
from reconcile.offline.proposal import Proposal

WIDTH = 120
_BARE = re.compile(r"[A-Za-z0-9/_.][\w/.@+:-]*(?<!:)", re.ASCII)


@dataclass(frozen=True)
class _Comment:
    """As a value, it is written in place of its key."""

    text: str


def app_set_text(proposal: Proposal) -> str:
    drafts = sorted(proposal.drafts, key=lambda draft: draft.name)
    env, allow = _shared_env(drafts), _shared_allow(drafts)
    defaults = {
        "source": {
            "repoURL": proposal.url,
            "revision": proposal.revision,
            "compose": {"env": _env(env)} if env else {},
        },
        "adopt": True,
        "driftDetection": "live",
        "syncPolicy": {
            "": _Comment(
                "Nothing is deployed until `swarmcli-cd app sync APP`. Turn this on once the diffs look right."
            ),
            "automated": False,
        },
        "allow": _allow(allow),
    }
    blocks = []
    for draft in drafts:
        first, *rest = _lines(_entry(draft, env, allow), 4)
        comments = (line for comment in draft.comments for line in _comment(comment, 2))
        blocks.append("\n".join([*comments, f"  - {first.lstrip()}", *rest]))
    return "\n".join(_lines({"defaults": defaults}, 0)) + "\n\napplications:\n" + "\n\n".join(blocks) + "\n"


def _shared_env(drafts: Sequence[Draft]) -> dict[str, str | None]:
    """The commonest value of each variable that several set, unless it would change one that does not."""
    stacks = [draft for draft in drafts if "compose" in draft.trial.source]
    shared: dict[str, str | None] = {}
    for (name, value), count in Counter(item for draft in stacks for item in draft.env.items()).most_common():
        if count > 1 and name not in shared and (value is None or all(each.tolerates(name, value) for each in stacks)):
            shared[name] = value
    return shared


def _shared_allow(drafts: Sequence[Draft]) -> dict[str, set[str]]:
    """Only what every application needs, so that none is granted more."""
    keys = drafts[0].allow if len(drafts) > 1 else ()
    return {key: set.intersection(*(draft.allow.get(key, set()) for draft in drafts)) for key in keys}


def _entry(draft: Draft, env: dict[str, str | None], allow: dict[str, set[str]]) -> Json:
    source = dict(draft.trial.source)
    if "compose" in source:
        own = {name: value for name, value in draft.env.items() if (name, value) not in env.items()}
        source["compose"] = source["compose"] | {"env": _env(own)}
        if draft.secrets:
            holds = _Comment(f"A secret in dotenv form, with {', '.join(sorted(draft.secrets))}.")
            source["compose"] |= {"": holds, "envSecrets": [draft.secret_name]}
    if draft.is_self:
        return {"name": draft.name, "self": True, "source": source}
    own_allow = {key: names - allow.get(key, set()) for key, names in draft.allow.items()}
    return {"name": draft.name, "source": source, "allow": _allow(own_allow)}


def _env(values: dict[str, str | None]) -> Json:
    """An empty value would deploy, so one that is unknown stays a comment, and an error, until it is filled in."""
    return {name: _Comment(f"{name}: TODO") if values[name] is None else values[name] for name in sorted(values)}


def _allow(entries: dict[str, set[str]]) -> Json:
    return {key: sorted(names) for key, names in sorted(entries.items()) if names}


def _lines(mapping: Json, indent: int) -> Iterator[str]:
    for key, value in mapping.items():
        head = f"{' ' * indent}{scalar(key)}:"
        if isinstance(value, _Comment):
            yield from _comment(value.text, indent)
        elif isinstance(value, dict):
            if value:
                yield from (head, *_lines(value, indent + 2))
        elif not isinstance(value, list):
            yield f"{head} {scalar(value)}"
        elif len(flow := f"{head} [{', '.join(map(scalar, value))}]") <= WIDTH:
            yield flow
        else:
            yield from (head, *(f"{' ' * indent}  - {scalar(item)}" for item in value))


def scalar(value: Any) -> str:
    if isinstance(value, str) and _BARE.fullmatch(value) and yamlfile.dump(value).split("\n")[0] == value:
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)


def _comment(text: str, indent: int) -> list[str]:
    start = f"{' ' * indent}# "
    printable = "".join(each if each.isprintable() else " " for each in text)
    wrapper = textwrap.TextWrapper(WIDTH, start, f"{start}  ", break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(printable)
