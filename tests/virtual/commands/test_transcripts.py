import pytest

from tests.oracle import ours
from tests.oracle.transcript import FILES, cases, render


@pytest.mark.parametrize(("script", "expected"), cases("jq") + cases("yq"), ids=lambda x: x[:60])
def test_answers_as_the_real_program_did(script, expected):
    assert render(*ours(script, FILES)) == expected
