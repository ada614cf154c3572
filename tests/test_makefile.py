import subprocess
import sys
from pathlib import Path

MAKE = ["make", "-f", str(Path(__file__).parents[1] / "Makefile"), "demo"]


def test_without_python3_venv_make_says_so_and_leaves_nothing():
    Path("pyproject.toml").touch()
    Path("ensurepip.py").write_text("raise ImportError")
    done = subprocess.run([*MAKE, f"PYTHON={sys.executable}"], capture_output=True, text=True)
    assert done.returncode and "apt install python3-venv" in done.stderr and not Path(".venv").exists()


def test_an_environment_that_was_left_half_made_is_made_again():
    Path("pyproject.toml").touch()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    assert "-m venv .venv" in subprocess.run([*MAKE, "--dry-run"], capture_output=True, text=True).stdout
