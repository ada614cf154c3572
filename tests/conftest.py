import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

VENDORS = ("OPENAI_", "OLLAMA_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "OPENROUTER_")


@pytest.fixture(autouse=True)
def _own_folder_and_no_models(tmp_path, monkeypatch):
    """No test may find the user's lab, cache, nightlab.toml, keys or servers."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NIGHTLAB_CACHE", str(tmp_path / "cache"))
    for name in list(os.environ):
        if name in ("NIGHTLAB_LAB", "NIGHTLAB_CONFIG") or name.startswith(VENDORS):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _plots_without_pixels(monkeypatch):
    """A study's own plots are drawn, and not turned into pixels: that would take a third of most tests' time."""

    def drawn(chart, path):
        with chart.drawn():
            path.write_bytes(b"")

    monkeypatch.setattr("nightlab.report.plots._save", drawn)


@pytest.fixture(scope="session")
def shared():
    """The outside test files, for tests marked `shared`."""
    folder = Path(__file__).parents[2] / "shared"
    assert folder.is_dir(), f"tests marked `shared` need {folder}"
    return folder
