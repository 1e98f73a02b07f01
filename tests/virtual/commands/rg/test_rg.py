from tests.oracle import assert_same, ours, real
from tests.oracle.case_files import each_script
from tests.oracle.search_files import FILES


@each_script(__file__)
def test_agrees_with_the_real_program(script, topic):
    assert_same(script, FILES, needs=[topic])


def test_each_type_has_the_globs_that_it_has_in_the_real_program():
    listed = ours("rg --type-list").stdout.splitlines()
    assert len(listed) > 100
    assert set(listed) <= set(real("rg --type-list", needs=["rg"]).stdout.splitlines())
