import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyshell.tools.terminal import as_shown


@pytest.mark.parametrize(
    "written, shown",
    [
        ("\x1b[38;5;1mred\x1b(B\x1b[m", "red"),
        ("\r1/3\r2/3\r3/3\nnext\n", "3/3\nnext\n"),
        ("longer\rab", "abnger"),
        ("longer\r\x1b[Kab\r", "ab"),
        ("longer\x1b[2K\x1b[1Gab", "ab"),
        ("wait |\b/\b-\bok", "wait ok"),
        ("N\bNA\bA _\bx", "NA x"),
        ("a 1%\nb 1%\n\x1b[2Aa 99%\nb 98%\n", "a 99%\nb 98%\n"),
        ("keep\none\ntwo\n\x1b[2F\x1b[Jdone\n", "keep\ndone\n"),
        ("before\n\x1b[H\x1b[2Jafter", "before\nafter"),
        ("\x1b]8;;https://a.test\x1b\\link\x1b]8;;\x07 \x1b[?25l", "link "),
        ("ended\r\r\n", "ended\r\n"),
        ("dos\r\n1%\r9%\r\n", "dos\r\n9%\r\n"),
    ],
)
def test_what_a_terminal_shows(written, shown):
    assert as_shown(written) == shown


@given(st.lists(st.sampled_from([*"ab\r\n\b\x1b[]19;", *(f"\x1b[{it}" for it in "ABCDEFGJK")])))
def test_any_codes_are_survived_and_what_follows_is_kept(pieces):
    assert "the end" in as_shown("".join(pieces) + "\x07\n\x1b[Kthe end")
