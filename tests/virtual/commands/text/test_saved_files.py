"""Every filter on files as people really save them."""

import pytest

from tests.oracle.text_files import SAVED_AS, assert_all_same

FILTERS = """
cat -A; cat -ns; cat -b; head -2; head -n -1; tail -2; tail -n +2; wc; wc -mL; sort; sort -k2n
sort -fu; sort -V; sort -t, -k2,2r; uniq -c; uniq -if1; cut -c2-4; cut -d' ' -f2; tr a-z A-Z
tr -cs a-z; nl; nl -ba; od -c; paste - -; paste -s; join - left; comm - left; column -t; column
fold -w3; fold -sw4; fmt -w9; pr -t -2; pr -tn; expand; unexpand -a; tac; tac -b; split -n r/1/2
iconv -c -t utf-16; strings -n1; xxd; hexdump -C; base64; cksum; dos2unix; unix2dos; less; envsubst
numfmt --invalid=ignore --field=2; rev; colrm 2 3; tsort; shuf --random-source=prose
"""
STOPS_AT_NUL = ("column", "numfmt", "rev", "colrm", "tsort", "fmt", "pr")
"""These hold lines as C strings, and so lose text that we keep."""


@pytest.mark.parametrize("name", SAVED_AS)
def test_filters(name):
    filters = FILTERS.strip().replace("\n", "; ").split("; ")
    if name == "binary":
        filters = [line for line in filters if not line.startswith(STOPS_AT_NUL)]
    if name == "latin1":
        filters.remove("colrm 2 3")  # the real one silently stops at a byte that is not UTF-8
    assert_all_same([f"{line} < {name}" for line in filters])
