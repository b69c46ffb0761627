"""The Sprig functions that gotpl lacks the types for, or answers differently from Go."""

import base64
import hashlib
import math
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from gotpl.funcs.sprig import generic_func_map
from gotpl.funcs.sprig.crypto import Certificate

from reconcile.charts import semver
from reconcile.charts.gotemplate import collections, methods, patterns, types
from reconcile.charts.gotemplate.formatting import quote, show
from reconcile.charts.gotemplate.serializing import to_json, to_yaml
from reconcile.charts.gotemplate.types import from_bytes, kind_of, to_bytes, type_of

GOTPL: dict[str, Callable[..., Any]] = generic_func_map()


def _decoder(decode: Callable[[bytes], bytes], name: str) -> Callable[[str], str]:
    """Sprig answers text that it cannot decode with Go's error message."""

    def call(text: str) -> str:
        data = to_bytes(text).translate(None, b"\r\n")
        try:
            return from_bytes(decode(data))
        except ValueError:
            return GOTPL[name](data.decode(errors="replace"))  # type: ignore[no-any-return]

    return call


def _substring(start: int, end: int, text: str) -> str:
    data = to_bytes(text)
    if start >= 0 and not 0 <= end <= len(data):
        end = len(data)
    if not max(start, 0) <= end <= len(data):
        raise IndexError("the bounds are out of range")
    return from_bytes(data[max(start, 0) : end])


def _abbreviate_both(left: int, width: int, text: str) -> Any:
    return GOTPL["abbrevboth"](left if width < 7 else min(left, len(to_bytes(text)) - width + 3), width, text)


def _without_spaces(text: str) -> Any:
    """Sprig mangles other scripts, but only in text that has a space to remove."""
    return GOTPL["nospace"](text) if any(chr(byte).isspace() for byte in to_bytes(text)) else text


def _bcrypt(name: str) -> Callable[..., Any]:
    return lambda *arguments: GOTPL[name](*arguments).replace("$2b$", "$2a$")


def _round(value: Any, places: int, *threshold: float) -> float:
    scaled: float = GOTPL["float64"](value) * 10.0**places
    if not math.isfinite(scaled):
        return scaled
    rounded = math.ceil(scaled) if math.modf(scaled)[0] >= (*threshold, 0.5)[0] else math.floor(scaled)
    return math.copysign(rounded, scaled) / 10.0**places


def _without_negative_zero(function: Callable[..., float]) -> Callable[..., float]:
    return lambda *values: function(*values) + 0.0


def _fail(message: str) -> None:
    raise ValueError(message)


def _signed_by(name: str) -> Callable[..., Any]:
    return lambda *given: GOTPL[name](*given[:4], Certificate(**given[4].fields), *given[5:])


def _hash(algorithm: str) -> Callable[[str], str]:
    return lambda text: hashlib.new(algorithm, to_bytes(text)).hexdigest()


def _each(form: Callable[[str], str]) -> Callable[..., str]:
    return lambda *values: " ".join(map(form, collections.texts(list(values))))


CORRECTIONS: dict[str, Callable[..., Any]] = {
    "abbrevboth": _abbreviate_both,
    "adler32sum": lambda text: str(zlib.adler32(to_bytes(text))),
    "ago": methods.ago,
    "b32dec": _decoder(base64.b32decode, "b32dec"),
    "b32enc": lambda text: base64.b32encode(to_bytes(text)).decode(),
    "b64dec": _decoder(partial(base64.b64decode, validate=True), "b64dec"),
    "b64enc": lambda text: base64.b64encode(to_bytes(text)).decode(),
    **{name: _bcrypt(name) for name in ("bcrypt", "htpasswd")},
    "cat": _each(str),
    "concat": collections.concatenate,
    **dict.fromkeys(("date", "dateInZone", "date_in_zone"), methods.date),
    **dict.fromkeys(("dateModify", "date_modify"), methods.date_modify),
    "deepCopy": collections.deep_copy,
    "deepEqual": types.deep_equal,
    "dict": collections.make_map,
    "dig": collections.dig,
    **{name: _without_negative_zero(GOTPL[name]) for name in ("divf", "mulf")},
    "duration": methods.duration,
    "durationRound": methods.duration_round,
    "fail": _fail,
    "fromJson": GOTPL["mustFromJson"],
    **{name: _signed_by(name) for name in ("genSignedCert", "genSignedCertWithKey")},
    "has": collections.has,
    **dict.fromkeys(("htmlDate", "htmlDateInZone"), partial(methods.date, "2006-01-02")),
    "join": lambda separator, value: separator.join(collections.texts(value)),
    # Go lists a map in a random order, which would make a release differ from itself.
    "keys": lambda *maps: [key for entries in maps for key in sorted(entries)],
    "values": lambda entries: [entries[key] for key in sorted(entries)],
    "kindIs": lambda kind, value: kind == kind_of(value),
    "kindOf": kind_of,
    "merge": partial(collections.merge, overwrite=False),
    "mergeOverwrite": partial(collections.merge, overwrite=True),
    "nospace": _without_spaces,
    "now": methods.now,
    "quote": _each(quote),
    "regexFind": patterns.find,
    "regexFindAll": patterns.find_all,
    "regexMatch": patterns.matches,
    "regexReplaceAll": patterns.replace,
    "regexReplaceAllLiteral": patterns.replace_literally,
    "regexSplit": patterns.split,
    "round": _round,
    "semver": lambda text: methods.version(semver.Version.parse(text)),
    "semverCompare": lambda constraint, text: semver.satisfies(constraint, semver.Version.parse(text)),
    "set": collections.put,
    **{f"{algorithm}sum": _hash(algorithm) for algorithm in ("sha1", "sha256", "sha512")},
    "slice": lambda value, *bounds: collections.part(value, *map(GOTPL["int"], bounds)),
    "sortAlpha": lambda value: sorted(collections.texts("<nil>" if value is None else value)),
    "squote": _each("'{}'".format),
    "substr": _substring,
    "toDate": methods.to_date,
    "toJson": to_json,
    "toPrettyJson": partial(to_json, indent="  "),
    "toRawJson": partial(to_json, escape_html=False),
    "toString": show,
    "toStrings": collections.texts,
    "toYaml": to_yaml,
    "trunc": lambda count, text: from_bytes(to_bytes(text)[count:] if count < 0 else to_bytes(text)[:count]),
    "typeIs": lambda name, value: name == type_of(value),
    "typeIsLike": lambda name, value: type_of(value) in (name, f"*{name}"),
    "typeOf": type_of,
    "uniq": collections.unique,
    "unixEpoch": lambda time: str(time.content.unix()),
    "without": collections.without,
}
