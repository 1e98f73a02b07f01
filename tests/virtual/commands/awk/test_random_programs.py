"""Random awk programs mix every kind of value, to check type inference against gawk."""

import random

import pytest

from tests.oracle import assert_same, ours

INPUT = "10 9 abc\n1e1 0 \n\n010 -2.50 x y\n3 3 3\n"
CONSTANTS = ["0", "1", "2", "7", "2.5", "1e6", '""', '"10"', '"9"', '"a"', '"1x"', '" "']


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.names = ["x", "y", "z", "v"]
        self.may_call = True

    def fill(self, *templates):
        """Picks a template, and replaces each capital with a random piece of that sort."""
        makers = {"P": self.place, "E": self.expression, "S": self.statement, "V": self.argument}
        return "".join(makers[c]() if c in makers else c for c in self.rng.choice(templates))

    def argument(self):
        """Never a new array element, on which gawk 5.2.1 corrupts its memory."""
        return self.fill(*self.names, *CONSTANTS, "$1", "(E E)", "(E+E)")

    def place(self):
        if self.rng.random() < 0.6:
            return self.rng.choice(self.names)
        return self.fill(
            "a[E]", "a[1]", "b[i]", "b[i+1]", "b[E/2]", "$1", "$2", "$5", "a[i,E]", "$0"
        )

    def expression(self):
        if self.rng.random() < 0.62:
            return self.rng.choice([self.place, lambda: self.rng.choice([*CONSTANTS, "NF"])])()
        return self.fill(
            *("(E+E)", "(E-1)", "(E*E)", "(E%3)", "(E/4)", "(-E)", "(E E)", "(!E)", "(E?E:E)"),
            *("(E<E)", "(E==E)", "(E>=E)", "(E&&E)", "(E||E)", "(E~/1/)", "((E) in a)", "int(E)"),
            *("length(E)", "substr(E,E)", "substr(E,2,i)", "index(E,E)", "toupper(E)"),
            *('sprintf("%d|%s",E,E)', "f(V,V)" if self.may_call else "(+E)"),
        )

    def statement(self):
        return self.fill(
            *("P=E", "P=E", "P=E", "P+=E", "P*=2", "P++", "--P", "print E,E", "print E"),
            *("print P++", "print (P=E)", "x=x E", "if(E){S}else{S}", "print sub(/0/,E,P)"),
            *("for(j=0;j<2;j++){print E}", "split(E,b)", 'getline P < "in"', "i++"),
        )

    def program(self):
        begin, main = ("; ".join(self.statement() for _ in range(n)) for n in (2, 4))
        self.names, self.may_call = ["p", "q"], False
        function = f"function f(p,q){{if(p<q) q=p; return {self.expression()}}}"
        end = "print x,y,z,v,length(a),length(b)"
        return f"{function} BEGIN{{{begin}}} {{{main}}} END{{{end}}}"


@pytest.mark.parametrize("batch", range(4))
def test_same_as_gawk(batch):
    programs = {f"p{n}": Writer(batch * 25 + n).program() for n in range(25)}
    script = "for p in p*; do echo $p; awk -v v=10 -f $p in; done"
    assert_same(script, {**programs, "in": INPUT}, stderr=False, needs=("gawk",))


def test_damaged_programs_get_awk_s_own_errors():
    rng, programs = random.Random(1), {}
    for number in range(150):
        text = Writer(number).program()
        at = rng.randrange(len(text))
        programs[f"p{number}"] = text[:at] + rng.choice('(){}[]/"$,;=@\\\n<|') + text[at + 1 :]
    outcome = ours("for p in p*; do awk -f $p in; done", {**programs, "in": INPUT})
    assert b"syntax error" in outcome.stderr
    assert b"internal error" not in outcome.stderr
