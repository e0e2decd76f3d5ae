from scripts import generate_reference


def test_the_reference_tables_are_what_the_code_says():
    for page, text in generate_reference.pages().items():
        assert page.read_text() == text, "run scripts/generate_reference.py"
