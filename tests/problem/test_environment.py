"""Nothing large is installed unasked, or for a problem that cannot run here."""

import io
import sys
import zipfile
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError
from nightlab.problem.environment import packages_for, require_extra, versions_in


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_large_package_is_asked_about_even_if_another_brings_it_in(monkeypatch, tmp_path, capsys):
    for name, needs in (("toy_net", "Requires-Dist: nvidia-toy\n"), ("nvidia_toy", "")):
        with zipfile.ZipFile(f"{name}-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{needs}")
            wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{name}-1.dist-info/RECORD", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(InputError, match=r"needs nvidia.toy.*NIGHTLAB_LARGE_INSTALLS=yes"):
        packages_for(["toy-net"])
    assert not list(Path("cache").rglob("METADATA"))
    monkeypatch.setattr(sys, "stdin", Terminal("y\n"))
    monkeypatch.setattr("os.isatty", lambda _: True)
    assert len(versions_in(packages_for(["toy-net"]))) == 2 and "Install it?" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("train", "said"),
    [
        ('device = torch.device("cuda")', "needs an NVIDIA GPU"),
        ("net.to('cuda:0')", "needs an NVIDIA GPU"),
        ("net.cuda()", "needs an NVIDIA GPU"),
        ('device = "cuda" if torch.cuda.is_available() else "cpu"', r"Run its prepare\.py first"),
    ],
)
@pytest.mark.parametrize("command", [nightlab.check, nightlab.run])
def test_an_autoresearch_folder_that_cannot_run_installs_nothing(command, train, said, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    Path("task").mkdir()
    Path("task/prepare.py").write_text('CACHE = os.path.join(HOME, ".cache", "autoresearch")')
    Path("task/train.py").write_text(f'{train}\nprint("val_loss: 1")')
    Path("task/program.md").write_text("Lower val_loss.")
    Path("task/pyproject.toml").write_text('[project]\ndependencies = ["toy-absent"]')
    with pytest.raises(InputError, match=said):
        command("task", **{"model": "agent"} if command is nightlab.run else {})
    assert not Path("cache/environments").exists()


@pytest.mark.parametrize(("marker", "command"), [("pipx_metadata.json", "pipx inject"), ("uv-receipt.toml", "uv pip")])
def test_a_missing_extra_is_added_with_the_tool_that_installed_nightlab(marker, command, monkeypatch, tmp_path):
    Path(marker).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr("nightlab.problem.environment.is_installed", lambda _: False)
    with pytest.raises(InputError, match=f"extra 'mip': {command} .* 'highspy"):
        require_extra("mip", "toy")
