import os
import re
import subprocess
from pathlib import Path

import nightlab
from nightlab.git import Repository
from nightlab.versions import patch


def test_only_the_modules_for_repositories_and_patches_use_dulwich_or_run_git():
    root = Path(nightlab.__file__).parent
    users = [
        path for path in root.rglob("*.py") if re.search(r'(from|import) dulwich|\["git"', path.read_text("utf-8"))
    ]
    assert sorted(users) == [root / "git.py", root / "versions.py"]


def test_commits_are_made_without_git_and_git_reads_them(monkeypatch):
    before, after = {"a.py": b"one\r\n", "old/b": b"\0\xff"}, {"a.py": b"two\r\n", "old/b": b"\0\xff", "c": b"new\n"}
    os.mkdir("own.git")
    with monkeypatch.context() as bare, Repository.create_bare(Path("own.git")) as repository:
        bare.setenv("PATH", "")
        first = repository.commit(before, [], "First", 1)
        repository.set_ref("refs/heads/main", second := repository.commit(after, [first], "Second", 2))
        repository.pack()
        assert (repository.find(first[:7]), repository.ref("HEAD")) == (first, second)
        assert repository.changed_files(first, second) == {"a.py", "c"}
        assert repository.files(second, lambda _: True) == after
    subprocess.run(["git", "-c", "core.autocrlf=false", "clone", "--quiet", "own.git", "clone"], check=True)
    subprocess.run(["git", "-C", "clone", "apply", "--reverse"], input=patch(before, after), check=True)
    assert (Path("clone/a.py").read_bytes(), Path("clone/c").exists()) == (b"one\r\n", False)
