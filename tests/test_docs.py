from scripts import generate_reference


def test_the_stack_reference_is_what_the_spec_says():
    assert generate_reference.PAGE.read_text() == generate_reference.page(), "run scripts/generate_reference.py"
