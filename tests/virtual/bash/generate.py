"""Seeded generators of small scripts, to compare with real bash in bulk."""

import random
import re
import shlex

SETUP = r"""
p() { printf '<%s>' "$@"; echo " $#"; }
touch a ab 'a b' b.c .h; shopt -s extglob
e= s='a b' t=' a:b  *c: ' n=3 g='a*' b='a\b' r=s q='&"x"' w=héÉ; set -- 'x y' '' z:
a=(1 '2 3' '') z=() k=([2]=p [5]='q:r'); declare -A h=([x]='v w')
"""
_NAMES = (
    "e s t n g b q w u 1 2 4 @ * a a[@] a[*] a[1] a[-1] z[@] z[*] k[@] k[5] h[x] h[@] !r # a[n]"
)
_LITERALS = ["a", "b", ":", "*", "?", "[ab]", "[!a]", "-", "x", "1", ".", "=", "+(a)", "\\ ", "\\*"]
_NUMBERS = ["0", "1", "2", "7", "n", "$n", "a[0]", "u", "x", "${#s}", "010", "0x1f", "63", "y"]
_BINARY = "+ - * / % << >> < <= == != & | ^ && || ** ,"


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def some(self, make, most=3, separator=""):
        return separator.join(make() for _ in range(self.random.randint(1, most)))

    def number(self, depth=2):
        if not depth:
            return self.pick(_NUMBERS)
        left, right = self.number(depth - 1), self.number(self.random.randrange(depth))
        return self.pick(
            [
                f"{left} {self.pick(_BINARY.split())} {right}",
                f"({left}{self.pick(_BINARY.split())}{right})",
                f"{self.pick('-+!~')}{left}",
                f"({self.pick(['x', 'a[1-1]'])} {self.pick(['=', '+=', '*=', '<<='])} {left})",
                f"{left} ? {right} : {self.pick(['x++', '--y'])}",
            ]
        )

    def parameter(self, depth):
        name = self.pick(_NAMES.split())
        if not depth or name == "#":
            return f"${{{name}}}"
        word, other = self.word(depth - 1), self.word(depth - 1)
        offset, length = self.pick(["0", "1", " -1", "n", " -9"]), self.pick(["", ":0", ":1", ":2"])
        operation = self.pick(
            [
                "",
                self.pick(["-", ":-", "+", ":+"]) + self.pick([word, f"{word} {other}", ""]),
                self.pick(["#", "##", "%", "%%"]) + word,
                self.pick(["/", "//", "/#", "/%"]) + word + self.pick(["", "/" + other, "/<&>"]),
                self.pick(["^", "^^", ",,", "@Q", "@U"]),
                f":{offset}{length}",
            ]
        )
        return f"${{{name}{operation}}}"

    def part(self, depth, quoted=False):
        kind = self.random.randrange(10)
        if kind < 4:
            return self.parameter(depth)
        if kind < 6 and not quoted:
            return '"' + self.some(lambda: self.part(depth, True), 2) + '"'
        if kind == 6 and not quoted:
            return self.pick(["''", '""', "' '", "'*'", "$'\\t'"])
        if kind == 7 and depth:
            return f"$(echo {self.word(depth - 1)})"
        return self.pick(_LITERALS)

    def word(self, depth=2):
        return self.some(lambda: self.part(depth), 1 + depth)

    def expansion(self):
        ifs = self.pick(["", "", "", "IFS=:; ", "IFS=' :'; ", "IFS=; "])
        word = self.word(self.pick([1, 1, 2]))
        use = self.pick(
            [
                f"p {word}",
                f"p {word}",
                f'v={word}; p "$v"',
                f'v=({word}); p "${{v[@]}}"',
                f"[[ {self.word(0)} == {word} ]]",
                f"cat <<< {word}",
            ]
        )
        return ifs + use

    def arithmetic(self):
        return f"echo $(( {self.number(3)} )) $x $y ${{a[0]}}"

    def command(self, depth=3):
        if not depth:
            simple = ["true", "false", "echo $?", "echo a", "f", "(exit 3)", "v=$(false)", "((0))"]
            return self.pick([*simple, "[[ a ]]", "break", "continue", "return 2", "exit 4", "g"])
        one, two = self.command(depth - 1), self.command(self.random.randrange(depth))
        return self.pick(
            [
                f"{one}; {two}",
                f"{one} && {two}",
                f"{one} || {two}",
                f"! {{ {one}; }}",
                f"( {one} )",
                f"{{ {one}; }} | {{ cat; {two}; }}",
                f"if {one}; then {two}; fi",
                f"for i in 1 2; do {one}; done",
                f"i=0; while ((i++ < 2)) && {{ {one}; }}; do :; done".replace(
                    "i=", f"w{depth}=", 1
                ).replace("i++", f"w{depth}++", 1),
                f"case a in a) {one};; esac",
                f'v=$( {one} ); echo "$v"',
                f"eval {shlex.quote(one)}",
                f"h{depth}() {{ {one}; }}; h{depth}",
            ]
        )

    def control(self):
        options = self.pick(["", "set -e; ", "set -eo pipefail; ", "trap 'echo err $?' ERR; "])
        functions = "f() { false; echo f; }; g() { return 5; }; "
        return f"{options}{functions}{self.command()}; echo end $?"


def batch(scripts):
    """One script that runs each in a subshell, and ends each one's output with a marker."""
    runs = [f'(eval {shlex.quote(script)}) 2>/dev/null; echo "#$?#"' for script in scripts]
    return SETUP + "\n".join(runs)


_FRAGMENTS = [*"()[]{}<>|&;'\"`$\\#!*?~=@%:/-+^, \n", "$(", "${", "((", "))", "<<", "é", "\udcff"]
_FRAGMENTS += ["-1", "0", "9" * 20, "9" * 5000, "²", "''", "[@]", " -- ", "do ", "esac"]


def mutated(rng, scripts):
    """A few commands of one of the scripts, with a few pieces dropped, doubled or replaced."""
    commands = rng.choice(scripts).split("; ")
    start = rng.randrange(len(commands))
    kept = commands[:1] * (start > 0) + commands[start : start + rng.randint(1, 4)]
    tokens = re.findall(r"(?s)\w+|.", "; ".join(kept))
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(tokens) + 1)
        new = rng.choice([[], [rng.choice(_FRAGMENTS)], [rng.choice(tokens or [""])]])
        tokens[place : place + rng.randint(0, 1)] = new
    return "".join(tokens)
