"""The downloaded models that a script names, in the caches of Hugging Face, PyTorch and tiktoken. Never a token."""

import os
import re
import tempfile
from pathlib import Path

_HUB = ".cache/huggingface/hub"  # in a trial's home folder, as are the other names
_TOKENS = ("token", "stored_tokens")
_NAMES_THE_HUB = re.compile(r"huggingface\W+hub|HF_HOME|HF_HUB_CACHE")
_DOWNLOADS = re.compile(r"\b(get_kernel|from_pretrained|hf_hub_download|snapshot_download)\(")


def caches_named_in(code: str) -> dict[str, Path]:
    """Files and folders, by where the libraries look for them in a trial."""
    cache = _set("XDG_CACHE_HOME") or Path.home() / ".cache"
    hub = _set("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE") or (_set("HF_HOME") or cache / "huggingface") / "hub"
    found: dict[str, Path] = {}
    for folder in filter(None, (hub, _set("TRANSFORMERS_CACHE"), _set("KERNELS_CACHE", "HF_KERNELS_CACHE"))):
        found = _repositories(folder.resolve(), code) | found
    if re.search(r"\b(torch\.hub|torchvision|torchaudio|timm)\b", code):
        found[".cache/torch/hub"] = (_set("TORCH_HOME") or cache / "torch") / "hub"
    if re.search(r"\b(get_encoding|encoding_for_model)\(", code):
        usual = Path(tempfile.gettempdir(), "data-gym-cache")
        found["data-gym-cache"] = _set("TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR") or usual
    return {name: path.resolve() for name, path in found.items() if path.exists()}


def lacks_its_model(code: str, caches: dict[str, Path]) -> bool:
    """Whether the script asks Hugging Face for something, and the cache has nothing that it names."""
    return bool(_DOWNLOADS.search(code)) and not any(name.startswith(_HUB) for name in caches)


def _set(*variables: str) -> Path | None:
    value = next(filter(None, map(os.environ.get, variables)), None)
    return Path(os.path.expanduser(os.path.expandvars(value))) if value else None


def _repositories(hub: Path, code: str) -> dict[str, Path]:
    """Those that the code names; or all, if it names only the cache."""
    entries = [path for path in sorted(hub.glob("[!.]*")) if path.name not in _TOKENS]
    named = [path for path in entries if _is_named(path.name, code)]
    if not named:
        return {f"{_HUB}/{path.name}": path for path in entries} if _NAMES_THE_HUB.search(code) else {}
    # A large file may be a link into a store that all repositories share.
    targets = {blob.resolve() for path in named for blob in path.glob("blobs/*") if blob.is_symlink()}
    shared = sorted(path for path in targets if path.is_relative_to(hub / "blobs"))
    return {f"{_HUB}/{path.relative_to(hub).as_posix()}": path for path in (*named, *shared)}


def _is_named(folder: str, code: str) -> bool:
    """By its id, by its last part in quotation marks, or by the start of a formatted string."""
    _, *parts = folder.split("--")
    if not parts:
        return False
    id = "/".join(parts)
    forms = [re.escape(folder), rf"""["']{re.escape(parts[-1])}["']""", *([re.escape(id)] if len(parts) > 1 else [])]
    beginnings = re.findall(r"""\bf["']([\w.-]+/[\w.-]*)\{""", code)
    return bool(re.search(rf"(?<![\w-])({'|'.join(forms)})(?![\w-])", code)) or id.startswith(tuple(beginnings))
