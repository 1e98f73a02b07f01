from tests.oracle import assert_same
from tests.oracle.case_files import each_script
from tests.oracle.edited_files import FILES


@each_script(__file__)
def test_script(script, topic):
    same_times = "touch -d '2024-05-06 07:08:09' a b x/* y/* x/*/* y/*/*; "
    assert_same(same_times + script, FILES, needs=("diff", "patch"))
