from tests.oracle import assert_same
from tests.oracle.case_files import each_script
from tests.oracle.table_files import FILES


@each_script(__file__)
def test_script(script, topic):
    assert_same(script, FILES, needs=("gawk", "bc"))
