import pytest

from tests.data.transcript import FILES, cases, render
from tests.oracle import ours


@pytest.mark.parametrize(("script", "expected"), cases("jq") + cases("yq"), ids=lambda x: x[:60])
def test_answers_as_the_real_program_did(script, expected):
    assert render(*ours(script, FILES)) == expected
