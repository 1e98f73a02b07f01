from tests.oracle import assert_same
from tests.oracle.case_files import each_script
from tests.oracle.search_files import FILES


@each_script(__file__)
def test_agrees_with_the_real_program(script, topic):
    assert_same(script, FILES, needs=[topic])
