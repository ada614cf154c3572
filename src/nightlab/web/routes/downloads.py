"""Files to take away: a candidate's patch and its files, and an instance's best solution."""

import io
import zipfile
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response

from nightlab.problem import Program
from nightlab.study.study import Study
from nightlab.web.pages import OpenSearch, OpenStudy
from nightlab.web.routes.candidates import numbered
from nightlab.web.views.diff import original
from nightlab.web.views.solutions import best_solutions, solution_file

router = APIRouter(prefix="/studies/{name}")


@router.get("/candidates/{number}/changes.patch")
def _patch(study: OpenSearch, number: int) -> Response:
    """All that it changed since the start, for `git apply`."""
    return _download(f"{study.name}-{number}.patch", _program(study, number).patch_from(original(study)))


@router.get("/candidates/{number}/files.zip")
def _files(study: OpenSearch, number: int) -> Response:
    """Its editable files; of a repository, those that it changed."""
    program, content = _program(study, number), io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, file in sorted(program.versions(program.files).items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = file.mode << 16
            archive.writestr(entry, file.content, zipfile.ZIP_DEFLATED)
    return _download(f"{study.name}-{number}.zip", content.getvalue())


@router.get("/solutions/{place}/download")
def _solution(study: OpenStudy, place: int) -> Response:
    if not (best := next((best for best in best_solutions(study) if best.place == place), None)):
        raise HTTPException(404)
    return _download(*solution_file(study, best.run))


def _program(study: Study, number: int) -> Program:
    row = numbered(study, number)
    if number and not row.fingerprint:
        raise HTTPException(404, f"Candidate {number} has no files: its reply gave no program.")
    return study.program(row.id)


def _download(name: str, content: bytes) -> Response:
    plain = quote(name)
    named = f'filename="{name}"' if plain == name else f"filename*=UTF-8''{plain}"
    headers = {"Content-Disposition": f"attachment; {named}"}
    return Response(content, media_type="application/octet-stream", headers=headers)
