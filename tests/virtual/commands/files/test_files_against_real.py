from tests.oracle.case_files import each_file
from tests.oracle.file_trees import assert_file_same


@each_file(__file__)
def test_each_line_does_what_the_real_programs_do(path):
    assert_file_same(path)
