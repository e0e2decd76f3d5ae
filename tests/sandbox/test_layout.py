import pytest

from kubetide_sandbox.errors import SandboxError
from kubetide_sandbox.layout import Layout
from kubetide_sandbox.sandbox import Sandbox


def test_down_removes_what_the_sandbox_made_and_nothing_else(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "kubeconfig").write_text("the user's own")
    before = sorted(tmp_path.rglob("*"))
    for directory in (tmp_path, tmp_path / "empty", tmp_path / "new" / "deep"):
        layout = Layout(directory)
        layout.create()
        (layout.root / "link").symlink_to(tmp_path)
        Sandbox(directory).down()
        assert sorted(tmp_path.rglob("*")) == before


def test_a_directory_of_the_same_name_is_neither_adopted_nor_removed(tmp_path):
    sandbox = Sandbox(tmp_path)
    notes = sandbox.layout.root / "notes.txt"
    notes.parent.mkdir()
    notes.write_text("mine")
    with pytest.raises(SandboxError, match="not a sandbox's"):
        sandbox.up(tmp_path / "Pulumi.dev.yaml")
    sandbox.down()
    assert list(sandbox.layout.root.iterdir()) == [notes]


@pytest.mark.parametrize("name", ["100%", "c#", "why?"])
def test_a_path_that_pulumi_would_misread_is_refused_before_anything_is_made(tmp_path, name):
    with pytest.raises(SandboxError, match="choose a --dir"):
        Sandbox(tmp_path / name).up(tmp_path / "Pulumi.dev.yaml")
    assert not list(tmp_path.iterdir())
