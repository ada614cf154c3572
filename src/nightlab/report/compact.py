"""study.json: a study's ideas and result in one small file, to keep beside its champion or its best solutions."""

import json

from nightlab.study.summary import Summary

_KEPT = {
    "problem", "proposers", "time_limit", "trials", "seconds", "relative",
    "start", "champion", "hunt", "candidates",
}  # fmt: skip
_PLACES = {"champion": {"files"}}  # paths mean nothing elsewhere


def compact(summary: Summary) -> bytes:
    """A part of `show --json`, with a line for each candidate."""
    kept = summary.model_dump(mode="json", include=_KEPT, exclude=_PLACES)
    rows = ",\n".join(f"  {json.dumps(row, ensure_ascii=False)}" for row in kept.pop("candidates"))
    head = json.dumps(kept, indent=1, ensure_ascii=False).removesuffix("\n}")
    return f'{head},\n "candidates": [\n{rows}\n ]\n}}\n'.encode()
