"""Sprig 3.3: gotpl's functions under Go's signatures, with our own where gotpl answers differently."""

import base64
import hashlib
import math
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from gotpl import FunctionResult
from gotpl.funcs.sprig import generic_func_map
from gotpl.funcs.sprig.crypto import Certificate

from reconcile.charts import semver
from reconcile.charts.gotemplate import collections, methods, types
from reconcile.charts.gotemplate.formatting import quote, show
from reconcile.charts.gotemplate.serializing import to_json, to_yaml
from reconcile.charts.gotemplate.types import Function, Struct, from_bytes, kind_of, to_bytes, type_of
from reconcile.charts.secret_marks import integer

_GOTPL: dict[str, Callable[..., Any]] = generic_func_map()
_TYPES = {
    "any": types.ANY,
    "list": types.LIST,
    "map": types.MAP,
    "time": types.TIME,
    "certificate": types.CERTIFICATE,
}
_RESULTS: dict[str, Callable[[Any], Any]] = {
    "": lambda result: result,
    "int64": lambda result: integer(result, "int64"),
    "[]int": types.IntegerList,
    "[]string": lambda result: types.TextList(result) if result is not None else types.NilTextList(),
    "[]list": types.ListOfLists,
    "map[string]string": types.TextMap,
    "certificate": lambda result: Struct(types.CERTIFICATE, {"Cert": result.Cert, "Key": result.Key}),
}

# A result is named only where Python's type does not tell Go's.
_SIGNATURES = {
    "": "hello now uuidv4",
    "...any": "all any cat coalesce concat dict dig list quote squote tuple addf",
    "...any -> int64": "add",
    "...int": "seq",
    "...map -> []string": "keys",
    "any": """add1f ago ceil compact deepCopy duration durationRound empty first float64 floor htmlDate initial int
        kindOf last rest reverse toJson toPrettyJson toRawJson toString toYaml typeOf uniq""",
    "any -> []string": "sortAlpha toStrings",
    "any -> int64": "add1 int64 toDecimal",
    "any ...any": "default divf maxf minf mulf slice subf without",
    "any ...any -> int64": "biggest max min mul",
    "any any": "append deepEqual has prepend push",
    "any any -> int64": "div mod sub",
    "any any bool": "ternary",
    "any int ...float64": "round",
    "any string": "htmlDateInZone",
    "int": "randAlpha randAlphaNum randAscii randBytes randNumeric",
    "int -> []int": "until",
    "int any -> []list": "chunk",
    "int int": "randInt",
    "int int int -> []int": "untilStep",
    "int int string": "abbrevboth substr",
    "int string": "abbrev indent nindent repeat trunc wrap",
    "int string string": "wrapWith",
    "map": "urlJoin values",
    "map ...map": "merge mergeOverwrite",
    "map ...string": "omit pick",
    "map string": "get hasKey unset",
    "map string any": "set",
    "string": """adler32sum atoi b32dec b32enc b64dec b64enc base bcrypt camelcase clean dir ext fail fromJson
        genPrivateKey initials isAbs kebabcase lower nospace osBase osClean osDir osExt osIsAbs regexQuoteMeta semver
        sha1sum sha256sum sha512sum shuffle snakecase swapcase title trim untitle upper urlParse""",
    "string ...map": "pluck",
    "string any": "date join kindIs typeIs typeIsLike",
    "string any string": "dateInZone date_in_zone",
    "string int -> certificate": "genCA",
    "string int string -> certificate": "genCAWithKey",
    "string int string -> map[string]string": "splitn",
    "string list list int -> certificate": "genSelfSignedCert",
    "string list list int string -> certificate": "genSelfSignedCertWithKey",
    "string list list int certificate -> certificate": "genSignedCert",
    "string list list int certificate string -> certificate": "genSignedCertWithKey",
    "string string": """contains decryptAES encryptAES hasPrefix hasSuffix htpasswd regexFind regexMatch semverCompare
        toDate trimAll trimPrefix trimSuffix trimall""",
    "string string -> []string": "splitList",
    "string string -> certificate": "buildCustomCert",
    "string string -> map[string]string": "split",
    "string string int": "plural",
    "string string int -> []string": "regexFindAll regexSplit",
    "string string string": "regexReplaceAll regexReplaceAllLiteral replace",
    "string time": "dateModify date_modify",
    "time": "unixEpoch",
    "uint32 string string string string": "derivePassword",
}

_KEEPS_MARKS = """append chunk coalesce compact concat deepCopy default dict dig first get index initial keys last len
    list merge mergeOverwrite omit pick pluck prepend push rest reverse set slice sortAlpha ternary toStrings tuple uniq
    unset values without"""
_RANDOM = """ago bcrypt encryptAES genCA genCAWithKey genPrivateKey genSelfSignedCert genSelfSignedCertWithKey
    genSignedCert genSignedCertWithKey htpasswd now randAlpha randAlphaNum randAscii randBytes randInt randNumeric
    shuffle uuidv4"""


def _must(name: str) -> str:
    return f"must_{name}" if "_" in name else f"must{name[0].upper()}{name[1:]}"


KEEPS_MARKS = frozenset(name for plain in _KEEPS_MARKS.split() for name in (plain, _must(plain)))
"""These hand secret marks on by themselves. All that any other function makes of secret material is secret."""

UNREPEATABLE: dict[str, Callable[[list[Any]], bool]] = {
    **dict.fromkeys(_RANDOM.split(), lambda _: True),
    **dict.fromkeys(("date", "dateInZone", "date_in_zone"), lambda arguments: methods.means_now(arguments[1])),
    **dict.fromkeys(("htmlDate", "htmlDateInZone"), lambda arguments: methods.means_now(arguments[0])),
    "durationRound": lambda arguments: type_of(arguments[0]) == types.TIME,
}
"""Whether a call with these arguments reads the clock or is random."""


def _or_else(function: Callable[..., Any], fallback: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (TypeError, ValueError):
            return fallback(*arguments)

    return call


def _decoder(decode: Callable[[bytes], bytes], name: str) -> Callable[[str], str]:
    """Sprig answers text that it cannot decode with Go's error message."""

    def call(text: str) -> str:
        data = to_bytes(text).translate(None, b"\r\n")
        try:
            return from_bytes(decode(data))
        except ValueError:
            return _GOTPL[name](data.decode(errors="replace"))  # type: ignore[no-any-return]

    return call


def _substring(start: int, end: int, text: str) -> str:
    data = to_bytes(text)
    if start >= 0 and not 0 <= end <= len(data):
        end = len(data)
    if not max(start, 0) <= end <= len(data):
        raise IndexError("the bounds are out of range")
    return from_bytes(data[max(start, 0) : end])


def _round(value: Any, places: int, *threshold: float) -> float:
    scaled: float = _GOTPL["float64"](value) * 10.0**places
    if not math.isfinite(scaled):
        return scaled
    rounded = math.ceil(scaled) if math.modf(scaled)[0] >= (*threshold, 0.5)[0] else math.floor(scaled)
    return math.copysign(rounded, scaled) / 10.0**places


def _fail(message: str) -> None:
    raise ValueError(message)


def _signed_by(name: str) -> Callable[..., Any]:
    return lambda *given: _GOTPL[name](*given[:4], Certificate(**given[4].fields), *given[5:])


def _hash(algorithm: str) -> Callable[[str], str]:
    return lambda text: hashlib.new(algorithm, to_bytes(text)).hexdigest()


def _each(form: Callable[[str], str]) -> Callable[..., str]:
    return lambda *values: " ".join(map(form, collections.texts(list(values))))


_OURS: dict[str, Callable[..., Any]] = {
    "adler32sum": lambda text: str(zlib.adler32(to_bytes(text))),
    "ago": methods.ago,
    "b32dec": _decoder(base64.b32decode, "b32dec"),
    "b32enc": lambda text: base64.b32encode(to_bytes(text)).decode(),
    "b64dec": _decoder(partial(base64.b64decode, validate=True), "b64dec"),
    "b64enc": lambda text: base64.b64encode(to_bytes(text)).decode(),
    "cat": _each(str),
    "concat": collections.concatenate,
    **dict.fromkeys(("date", "dateInZone", "date_in_zone"), methods.date),
    **dict.fromkeys(("dateModify", "date_modify"), methods.date_modify),
    "deepCopy": collections.deep_copy,
    "deepEqual": types.deep_equal,
    "dict": collections.make_map,
    "dig": collections.dig,
    "duration": methods.duration,
    "durationRound": methods.duration_round,
    "fail": _fail,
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
    "now": methods.now,
    "quote": _each(quote),
    "regexMatch": _GOTPL["mustRegexMatch"],
    "round": _round,
    "semver": lambda text: methods.version(semver.Version.parse(text)),
    "semverCompare": lambda constraint, text: semver.satisfies(constraint, semver.Version.parse(text)),
    "set": collections.put,
    **{f"{algorithm}sum": _hash(algorithm) for algorithm in ("sha1", "sha256", "sha512")},
    "slice": lambda value, *bounds: collections.part(value, *map(_GOTPL["int"], bounds)),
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
    "fromJson": _GOTPL["mustFromJson"],
}

# Where only the `must` form of a function fails, what the plain form answers instead.
_FALLBACKS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("dateModify", "date_modify"), lambda _, time: time),
    **dict.fromkeys(("toJson", "toPrettyJson"), lambda _: ""),
    "fromJson": lambda _: None,
    "regexMatch": lambda *_: False,
    "toDate": lambda *_: methods.zero_time(),
}


def _typed(function: Callable[..., Any], convert: Callable[[Any], Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        result = function(*arguments)
        if not isinstance(result, FunctionResult):
            return convert(result)
        if result.error:
            raise ValueError(result.error)
        return convert(result.value)

    return call


def _functions() -> dict[str, Function]:
    functions = {}
    for signature, names in _SIGNATURES.items():
        takes, _, gives = signature.partition(" -> ")
        fixed, _, rest = takes.partition("...")
        parameters = tuple(_TYPES.get(name, name) for name in fixed.split())
        for name in names.split():
            strict = _typed(_OURS.get(name) or _GOTPL[name], _RESULTS[gives])
            plain = _or_else(strict, _FALLBACKS[name]) if name in _FALLBACKS else strict
            functions[name] = Function(plain, parameters, _TYPES.get(rest, rest))
            if _must(name) in _GOTPL:
                functions[_must(name)] = Function(strict, parameters, _TYPES.get(rest, rest))
    return functions


SPRIG = _functions()
