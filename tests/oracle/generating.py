"""Seeded random scripts that read the fixture and change nothing."""

import random
from shlex import quote

TEXTS = ["a.txt", "nums.txt", "sales.csv", "staff.tsv", "src/app.py", "docs/guide.md", "conf.ini"]
TEXTS += [f"saved/{name}" for name in ("crlf.txt", "bom.csv", "unended.txt", "utf8.txt")]
_FILTERS = r"""
sort|sort -r|sort -n|sort -rn|sort -u|sort -f|sort -k2|sort -k2,2n -k1,1r|sort -t, -k4n|sort -V
sort -h|sort -g|sort -sb -k1.2,1.3|sort -d|uniq|uniq -c|uniq -d|uniq -u|uniq -ci|uniq -w2 -D
head -3|head -n -2|head -c 33|tail -4|tail -n +3|tail -c 21|cut -d, -f2,4-|cut -c2-6|cut -f2 -s
cut -d' ' -f1 --complement|tr a-z A-Z|tr -d '\r'|tr -s ' \n'|tr -cs '[:alnum:]' '\n'|tr , '\t'
wc|wc -l|wc -w|wc -m|wc -L|nl|nl -ba -w2 -s:|cat -n|cat -A|cat -s|tac|paste -sd,|paste - -
fold -w9|fold -sw12|fmt -w20|column -t|column -ts,|expand -t3|unexpand -a|xargs -r -d'\n' -n2
grep a|grep -v e|grep -c .|grep -o '[0-9]\+'|grep -inw the|grep -oE '\w{3,}'|grep -A1 -n ^a
grep -oP '\d+(?=\D)'|grep -x '.*[0-9]'|grep -ob '[[:upper:]]'|sed -n 2,4p|sed '$d'|sed 1~2d
sed 's/[aeiou]/\U&/2g'|sed -E 's/(\w+)\W+(\w+)/\2 \1/'|sed 'N;s/\n/+/'|sed '/^$/d'|sed 's/.$//'
sed '1!G;h;$!d'|sed -n l|sed -z 's/\n/;/2'|sed '2i\  new'|sed '$a end'|sed 's/\b/|/g'|sed =
awk '{print $NF}'|awk '{print NF, length}'|awk '!s[$1]++'|awk '{$2=NR}1'|awk -F, '{print $4*$5}'
awk '{s+=$1} END{print s, s/(NR+1)}'|awk '{printf "%-6.4s %5d\n", $1, $2}'|awk '$1>5'|awk NF
awk -v RS= '{print NR": "$1}'|awk '{print toupper(substr($0,2,5))}'|awk '{n+=gsub(/[a-e]/,"<&>")}1'
awk '{c[$1]++} END{for(k in c) print k, c[k]}'|awk -F '' '{print $2 $1}'|awk '{NF=2}1' OFS=-
od -c|xxd|base64|md5sum|jq -R .|jq -Rsc 'split("\n")'|jq -Rr '@uri'|diff - a.txt|rg -n '\d'
while read a b; do echo "$b/$a"; done|while IFS=, read -ra f; do echo "${#f[@]} ${f[*]:1}"; done
"""
FILTERS = [
    piece.replace("\0", "|")
    for line in _FILTERS.strip().replace("/|/", "/\0/").splitlines()
    for piece in line.split("|")
]


def pipeline(rng):
    return " | ".join([f"cat {rng.choice(TEXTS)}", *rng.choices(FILTERS, k=rng.randint(2, 4))])


_VARIABLES = (
    "s='a b  c' e= p=/usr/lib/x.tar.gz g='*.txt' n=3 m=-2 w='Élan é' r=s a=(x 'y z' '' 4) "
    "h=([2]=p [7]=q); declare -A d=([k]='v w'); set -- one 't wo' ''; "
)
_NAMES = ["s", "e", "u", "p", "g", "n", "w", "a", "a[@]", "a[*]", "a[1]", "a[-1]", "h[@]", "d[@]"]
_NAMES += ["d[k]", "@", "*", "2", "!r", "z[@]"]
_GLOBS = ["*", "?", "a", "*/", ".*", "[a-m]", "[!x]", "' '", "\\*", "$e", '"$g"', "[[:space:]]"]


def _expansion(rng, depth):
    name, glob = rng.choice(_NAMES), rng.choice(_GLOBS)
    inner = _word(rng, depth + 1) if depth < 2 else "v"
    operators = [
        "",
        "",
        "^^",
        ",",
        "^",
        "@Q",
        "@U",
        f":{rng.choice(['1', 'n', ' -2', '0:2', '1:n'])}",
    ]
    operators += [f"{rng.choice([':-', '-', ':+', '+'])}{inner}"] * 3
    operators += [f"{rng.choice(['#', '##', '%', '%%'])}{glob}"] * 2
    operators += [
        f"{rng.choice(['/', '//', '/#', '/%'])}{glob}/{rng.choice([inner, '', '[&]'])}"
    ] * 2
    return f"${{{name}{rng.choice(operators)}}}"


def _word(rng, depth=0):
    def piece():
        if rng.random() < 0.35:
            return rng.choice(
                ["x", "''", '""', "'q r'", "\\ ", ":", "$n", "$((n*m))", "$(echo $s)"]
            )
        return rng.choice(["{}", '"{}"', '"<{}>"']).format(_expansion(rng, depth))

    return "".join(piece() for _ in range(rng.choice([1, 1, 2])))


def expansion(rng):
    separators = rng.choice(["", "", "", "IFS=:; ", "IFS=; ", "IFS='/ '; "])
    use = rng.choice(["printf '<%s>' {}"] * 3 + ['v={}; echo "$v"', "v=({}); declare -p v"])
    return _VARIABLES + separators + use.format(_word(rng))


def _sum(rng, depth=0):
    if depth > 2 or rng.random() < 0.25:
        return rng.choice(["0", "1", "7", "n", "m", "a[3]", "n++", "--m", "0x1f", "010", "2**62"])
    left, right = _sum(rng, depth + 1), _sum(rng, depth + 1)
    operator = rng.choice(
        ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", ">=", "==", "!=", "&&", "||", ","]
    )
    forms = [f"{left} {operator} {right}"] * 3 + [f"({left} {operator} {right})", f"!{left}"]
    return rng.choice([*forms, f"(n {rng.choice('+-*^')}= {left})", f"({left} ? {right} : -n)"])


def arithmetic(rng):
    return f"{_VARIABLES}echo $(({_sum(rng)})) $n $m"


def _statement(rng, depth=0):
    if depth > 2 or rng.random() < 0.2:
        simple = ["true", "false", "echo $?", "echo $x", "x=$((x+1))", "(exit 3)", "[[ $x = 1 ]]"]
        return rng.choice([*simple, "((x++))", "return 2", "break", "continue", "exit 4"])
    a, b, name = _statement(rng, depth + 1), _statement(rng, depth + 1), f"f{depth}"
    return rng.choice(
        [
            f"{{ {a}; {b}; }}",
            f"{{ {a} && {b}; }}",
            f"{{ {a} || {b}; }}",
            f"{{ ! {a}; }}",
            f"( {a}; {b} )",
            f"if {a}; then {b}; else echo no; fi",
            f"for i in 1 2; do {a}; {b}; done",
            f"{{ {name}() {{ local x=5; {a}; {b}; }}; {name}; }}",
            f'{{ y=$( {a}; {b} ); echo "$?$y"; }}',
            f"{{ {{ {a}; }} >/dev/null | {b}; }}",
            f"case $x in 0) {a};& 1) {b};; esac",
            f"eval {quote(a)}",
        ]
    )


def control(rng):
    settings = ["set -e", "set -o pipefail", "trap 'echo end $?' EXIT", "shopt -s inherit_errexit"]
    body = _statement(rng)
    if "eval" in body:
        settings.remove("set -e")  # bash 5.2.15 aborts when that ends an eval in a pipeline
    chosen = "".join(f"{line}; " for line in rng.sample(settings, rng.randint(0, 3)))
    return f"x=0; {chosen}main() {{ {body}; }}; main\necho $? $x"


KINDS = {kind.__name__: kind for kind in (pipeline, expansion, arithmetic, control)}


def generate(count, seed, kinds=None):
    rng = random.Random(seed)
    return [KINDS[rng.choice(kinds or list(KINDS))](rng) for _ in range(count)]
