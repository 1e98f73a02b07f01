from tests.oracle.case_files import each_script
from tests.oracle.file_trees import assert_same_in_a_tree


@each_script(__file__)
def test_it_does_what_the_real_programs_do(script, topic):
    assert_same_in_a_tree(script)
