"""Snippets with the answers that Go's text/template, Sprig and yaml.v3 give. None is an error."""

import pytest

from reconcile.errors import InputError
from tests.support.charts import evaluate

VALUES = """
count: 4
ratio: 0.25
million: 1000000.0
name: shop
nothing: null
hosts: [a.example, b.example]
limits: {cpu: 2, memory: {soft: 1G}}
ports: {443: https, 80: http}
"""
ANSWERS = [
    # Missing and null values
    ("{{ .Values.absent }} {{ .Values.absent.deeper }} {{ .Values.nothing }}", "<no value> <no value> <no value>"),
    ("{{ (.Values.nothing).deeper }} {{ $x := .Values.nothing }}{{ $x.deeper }}", "<no value> <no value>"),
    ("{{ .Values.nothing.deeper }}", None),
    ("{{ toJson .Values.absent }} {{ quote .Values.absent }} {{ list .Values.nothing }}", "null  [<nil>]"),
    ('{{ hasKey .Values.absent "k" }} {{ .Values.nothing | keys }}', "false []"),
    ("{{ keys .Values.nothing }}", None),
    ("{{ lower .Values.absent }}", None),
    ('{{ set .Values.absent "k" 1 }}', None),
    ("{{ eq .Values.absent 1 }} {{ eq .Values.absent .Values.nothing }}", "false true"),
    ("{{ .Chart.Description }}", None),
    # Types
    ('{{ repeat (mul 2 2) "x" }}', None),
    ('{{ repeat (int (mul 2 2)) "x" }} {{ repeat 2.0 "y" }}', "xxxx yy"),
    ("{{ trim .Values.count }}", None),
    ("{{ lt .Values.ratio 1 }}", None),
    ("{{ eq .Values.hosts .Values.hosts }}", None),
    ('{{ has 2 (list (add 1 1)) }} {{ eq 2 (add 1 1) }} {{ uniq (list 2 2.0 "2" 2) }}', "false true [2 2 2]"),
    (
        '{{ typeOf (splitList "," "a") }} {{ typeOf (until 1) }} {{ kindOf (max 1) }} {{ kindOf .Chart }}',
        "[]string []int int64 struct",
    ),
    ('{{ get (split "." "a.b") "_0" }}', None),
    ('{{ (split "." "a.b")._1 }} {{ index "abc" 1 }} {{ len "añ" }} {{ "\\xc3\\xb1" }}', "b 98 3 ñ"),
    (
        '{{ range $p, $n := .Values.ports }}{{ printf "%d=%s " $p $n }}{{ end }}{{ index .Values.ports 80 }}',
        "80=http 443=https http",
    ),
    ('{{ upper "a" "b" }}', None),
    # Control flow
    ("{{ range $i, $h := .Values.hosts }}{{ if $i }},{{ end }}{{ $h }}{{ end }}", "a.example,b.example"),
    ("{{ range 4 }}{{ if eq . 1 }}{{ continue }}{{ else if eq . 3 }}{{ break }}{{ end }}{{ . }}{{ end }}", "02"),
    ("{{ with .Values.absent }}a{{ else with .Values.name }}{{ . }}{{ $.Values.count }}{{ end }}", "shop4"),
    ("{{ $n := 0 }}{{ range 2 }}{{ $n = add1 $n }}{{ $n := 9 }}{{ end }}{{ $n }}", "2"),
    ('{{ and .Values.nothing .Values.nothing.deeper }} {{ or 0 "" "last" }} {{ 1 | and 2 }}', "<no value> last 1"),
    (
        '{{ define "d" }}<{{ . }}>{{ end }}{{ template "d" 1 }}{{ template "d" }}{{ block "b" 2 }}{{ $ }}{{ end }}',
        "<1><<no value>>2",
    ),
    ('{{ template "absent" }}', None),
    ("{{ range .Values.ratio }}{{ end }}", None),
    # Syntax
    ('{{ gt now.Year 2000 }} {{ print ($x := 2) $x }} {{ (dict "a" (dict "b" 1)).a.b }} {{ 1|print }}', "true 2 2 1 1"),
    (
        "a {{- -1 -}} b {{/* }} */}} c {{- /* x */ -}} d {{ \"}}\" }} {{ `\\n` }} {{ '\\'' }} {{ 1_0 }} {{ .5e1 }}",
        "a-1b  cd }} \\n 39 10 5",
    ),
    ('{{ print 1"a" }}', None),
    ("{{ if true }}{{ $x := 1 }}{{ end }}{{ $x }}", None),
    ("{{ if false }}{{ 1 | 2 }}{{ end }}", None),
    ('{{ define "a" }}1{{ end }}{{ define "a" }}2{{ end }}', None),
    ("{{ break }}", None),
    ("{{ 09 }}", None),
    # Printing
    (
        "{{ .Values.million }} {{ .Values.ratio }} {{ .Values.limits }} {{ 0o17 }} {{ 0x1p-2 }} {{ 2i }}",
        "1e+06 0.25 map[cpu:2 memory:map[soft:1G]] 15 0.25 (0+2i)",
    ),
    (
        '{{ printf "%05d|%-4s|%+.1f|%#x|%q|%6.2v|%U" -42 "ab" 2.25 255 "a\\n" "xyz" 233 }}',
        '-0042|ab  |+2.2|0xff|"a\\n"|    xy|U+00E9',
    ),
    ('{{ printf "%d %s" .Values.name .Values.limits }}', "%!d(string=shop) map[cpu:%!s(int=2) memory:map[soft:1G]]"),
    (
        '{{ printf "%[2]d %[1]d" 1 2 }} {{ printf "%d" 1 2 }} {{ printf "%d" }} {{ printf "%.*f" 1 0.25 }}',
        "2 1 1%!(EXTRA int=2) %!d(MISSING) 0.2",
    ),
    (
        '{{ printf "%#v %x" .Values.hosts "hi" }} {{ print 1 2 "x" nil }}',
        '[]interface {}{"a.example", "b.example"} 6869 1 2x<nil>',
    ),
    (
        '{{ html "<a&\'>" }} {{ js "a=\'<\'" }} {{ urlquery "a b/ñ" }}',
        "&lt;a&amp;&#39;&gt; a\\u003D\\'\\u003C\\' a+b%2F%C3%B1",
    ),
    # Json and yaml
    (
        '{{ dict "k" (list 1e21 1e-7 .Values.million "<") | toJson }} {{ rest (list) | toJson }}',
        '{"k":[1e+21,1e-7,1000000,"\\u003c"]} null',
    ),
    ('{{ toPrettyJson .Values.hosts }} {{ fromJson "{" }}', '[\n  "a.example",\n  "b.example"\n] <no value>'),
    ('{{ mustFromJson "{" }}', None),
    ("{{ toYaml .Values.limits }} {{ toYaml .Values.ports }}", "cpu: 2\nmemory:\n  soft: 1G 80: http\n443: https"),
    (
        '{{ dict "n10" 1 "n9" 2 "N" 3 "_" (list (list 1 2) (dict "a" nil)) | toYaml }}',
        '_:\n  - - 1\n    - 2\n  - a: null\n"N": 3\nn9: 2\nn10: 1',
    ),
    (
        '{{ list "on" "-" "1_000" "a #b" "it\'s" "2024-01-02" "\\t" "🙂" "ñ" | toYaml }}',
        '- "on"\n- \'-\'\n- "1_000"\n- \'a #b\'\n- it\'s\n- "2024-01-02"\n- "\\t"\n- "\\U0001F642"\n- ñ',
    ),
    (
        '{{ dict "a" " x\\ny" "b" "x\\n\\n" "c" "x \\ny" "d\\ne" 1 | toYaml }}',
        'a: |2-\n   x\n  y\nb: |+\n  x\n\nc: "x \\ny"\n? |-\n  d\n  e\n: 1',
    ),
    # Sprig
    (
        '{{ merge (dict "a" "" "b" 1) (dict "a" 2 "b" 3) }} {{ mergeOverwrite (dict "a" 1) (dict "a" nil) }}',
        "map[a:2 b:1] map[a:<nil>]",
    ),
    ('{{ $c := deepCopy . }}{{ $_ := set $c.Values.limits "cpu" 9 }}{{ .Values.limits.cpu }}', "2"),
    ('{{ dig "memory" "soft" "-" .Values.limits }} {{ dig "disk" "-" .Values.limits }}', "1G -"),
    (
        "{{ chunk 2 (until 3) }} {{ slice .Values.hosts 1 }} {{ without (until 3) 1 }} {{ sortAlpha (list 10 9) }}",
        "[[0 1] [2]] [b.example] [0 2] [10 9]",
    ),
    ("{{ round 1.25 1 }} {{ round -2.5 0 }} {{ mulf -1 0 }} {{ div 7 2 }}", "1.3 -3 0 3"),
    ("{{ div 1 0 }}", None),
    (
        '{{ "/w==" | b64dec | b64enc }} {{ trunc 1 "ñ" | len }} {{ trunc -2 "abc" }} {{ b64dec "!" }}',
        "/w== 1 bc illegal base64 data at input byte 0",
    ),
    (
        '{{ abbrevboth 5 7 "abcdefgh" }} {{ nospace "ñ" }} {{ substr 1 9 "abc" }} {{ bcrypt "a" | trunc 4 }}',
        "abcd... ñ bc $2a$",
    ),
    (
        '{{ regexFindAll "{\\\\w+}" "{a}{b}" -1 }} {{ regexSplit "" "añb" -1 }} {{ regexMatch "(" "(" }}',
        "[{a} {b}] [a ñ b] false",
    ),
    ('{{ regexReplaceAll "(?P<n>o*)" "foo" "<${n}$1x>" }} {{ regexFind "\\\\pL+" "1ñ2" }}', "<>f<oo> ñ"),
    ('{{ regexFind "(?=a)" "a" }}', None),
    (
        '{{ $t := toDate "2006-01-02" "2024-02-29" }}{{ dateModify "25h" $t }} {{ $t.Month }} {{ unixEpoch $t }}',
        "2024-03-01 01:00:00 +0000 UTC February 1709164800",
    ),
    (
        '{{ dateInZone "15:04 MST" 0 "Asia/Tokyo" }} {{ duration (int64 95) }} {{ durationRound "49h" }}',
        "09:00 JST 1m35s 2d",
    ),
    (
        '{{ $v := semver "v2.1.0-rc.1" }}{{ $v.Major }} {{ $v.IncPatch }} {{ $v.LessThan (semver "2.1") }}',
        "2 2.1.0 true",
    ),
    ('{{ $ca := genCA "a" 1 }}{{ (genSignedCert "b" nil nil 1 $ca).Cert | trunc 27 }}', "-----BEGIN CERTIFICATE-----"),
    ('{{ getHostByName "localhost" }}', None),
]


@pytest.mark.parametrize(("template", "answer"), [case for case in ANSWERS if case[1] is not None])
def test_a_snippet_renders_as_in_go(template, answer):
    assert evaluate(template, VALUES) == answer


@pytest.mark.parametrize(("template", "answer"), [case for case in ANSWERS if case[1] is not None])
def test_a_snippet_renders_the_same_from_secret_values(template, answer):
    assert evaluate(template, VALUES, secret=True) == answer


@pytest.mark.parametrize("template", [template for template, answer in ANSWERS if answer is None])
def test_a_snippet_fails_as_in_go(template):
    with pytest.raises(InputError, match=r"^t\.yaml:1: at <"):
        evaluate(template, VALUES)
