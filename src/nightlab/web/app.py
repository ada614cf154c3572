"""The application: its guards, routes and error pages."""

import secrets
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from nightlab.errors import InputError, NightlabError
from nightlab.ledger.ledger import LabPath, lab_folder
from nightlab.web.guard import StaleForm, came_from, guard, locked, token_for_changes
from nightlab.web.pages import render
from nightlab.web.routes import atlas, candidates, charts, downloads, morning, nights, release, studies, worlds

ROUTES = (morning, studies, candidates, worlds, downloads, charts, release, nights, atlas)


def create_app(lab: LabPath, secret: str) -> FastAPI:
    """The lab need not exist yet, and looking creates none."""
    app = FastAPI(openapi_url=None, dependencies=[Depends(token_for_changes)])
    app.state.lab, app.state.token = lab_folder(lab), secrets.token_urlsafe()
    app.state.secret = secret
    app.middleware("http")(guard)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for routes in ROUTES:
        app.include_router(routes.router)
    for kind in (NightlabError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _error_page)
    app.add_exception_handler(StaleForm, lambda request, _: locked(request))
    return app


def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, "There is no such page." if error.detail == "Not Found" else error.detail
    elif isinstance(error, RequestValidationError):
        status, message = 400, "; ".join(f"{item['loc'][-1]}: {item['msg']}" for item in error.errors())
    elif isinstance(error, InputError):
        status, message = 404 if request.method == "GET" else 400, str(error)
    else:
        status, message = 409 if isinstance(error, NightlabError) else 500, str(error)
    response = render(request, "error.html", message=message, back=request.method != "GET" and came_from(request))
    response.status_code = status
    return response
