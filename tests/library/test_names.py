import ast
from pathlib import Path

import pytest

import kubetide
import kubetide_sandbox


@pytest.mark.parametrize("package", [kubetide, kubetide_sandbox], ids=lambda package: package.__name__)
def test_a_type_checker_sees_the_same_public_names_as_a_program(package):
    source = Path(package.__file__)
    imports = (node for node in ast.walk(ast.parse(source.read_text())) if isinstance(node, ast.alias))
    assert sorted(each.asname for each in imports if each.asname) == sorted(package.__all__)
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__
    assert source.with_name("py.typed").exists()
