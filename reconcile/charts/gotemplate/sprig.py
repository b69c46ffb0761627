"""Sprig 3.3: every function under its Go signature."""

from collections.abc import Callable
from typing import Any

from gotpl import FunctionResult

from reconcile.charts.gotemplate import methods, types
from reconcile.charts.gotemplate.corrections import CORRECTIONS, GOTPL
from reconcile.charts.gotemplate.types import Function, Struct, type_of
from reconcile.charts.secret_marks import integer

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
            strict = _typed(CORRECTIONS.get(name) or GOTPL[name], _RESULTS[gives])
            plain = _or_else(strict, _FALLBACKS[name]) if name in _FALLBACKS else strict
            functions[name] = Function(plain, parameters, _TYPES.get(rest, rest))
            if _must(name) in GOTPL:
                functions[_must(name)] = Function(strict, parameters, _TYPES.get(rest, rest))
    return functions


SPRIG = _functions()
