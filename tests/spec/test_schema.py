import pytest
import yaml
from jsonschema import Draft7Validator

from kubetide.spec.schema import json_schema
from tests.support import SAMPLES

SCHEMA = json_schema()
EDITOR = Draft7Validator(SCHEMA)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_an_editor_marks_nothing_in_a_sample(path):
    EDITOR.validate(yaml.safe_load(path.read_text()))
