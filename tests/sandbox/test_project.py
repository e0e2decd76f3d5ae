import ast
from pathlib import Path

import yaml

from kubetide_sandbox.project import ENCRYPTED_PLACEHOLDER, PROGRAM, sandbox_config

STACK_FILE = """\
secretsprovider: awskms://alias/production
encryptedkey: abc
environment: [production]
shared: &shared {version: 1.30, quoted: "1.30", flag: yes, octal: 010, empty: }
config:
  aws:secretKey:
    secure: v1:abc:def
  kubetide:cluster:
    <<: *shared
    tags: {secure: true}
"""


def test_the_sandbox_runs_the_same_program_as_pulumi_up():
    real = Path(__file__).parents[2] / "__main__.py"
    assert ast.dump(ast.parse(PROGRAM)) == ast.dump(ast.parse(real.read_text()))


def test_the_copy_keeps_each_value_as_spelled_and_drops_the_users_secrets_provider(tmp_path):
    path = tmp_path / "Pulumi.dev.yaml"
    path.write_text(STACK_FILE)
    copy = sandbox_config(path)
    expected = yaml.safe_load(STACK_FILE)["config"] | {"aws:secretKey": ENCRYPTED_PLACEHOLDER}
    assert yaml.safe_load(copy) == {"config": expected}
    assert {"version: 1.30", 'quoted: "1.30"', "flag: yes", "octal: 010"} <= set(map(str.strip, copy.splitlines()))
