"""Nights: the plan, each night's slots and logs, the comparison of models, and the actions of the morning."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from nightlab.api import nights as api
from nightlab.errors import InputError
from nightlab.web.pages import Lab, render, see
from nightlab.web.views.logs import end_of

router = APIRouter()
Text = Annotated[str, Form()]


@router.get("/nights")
def _nights(request: Request, lab: Lab) -> Response:
    """The nights so far, and the comparison."""
    state = api.night_state(lab=lab)
    trial = None if state.config_error else api.night_trial(lab=lab)
    return render(request, "nights.html", trial=trial, nights=api.list_nights(lab=lab), state=state)


@router.get("/plan")
def _plan(request: Request, lab: Lab) -> Response:
    """What the next night would do, and what it lacks."""
    state, plan = api.night_state(lab=lab), None
    try:
        plan = api.plan_night(lab=lab)
    except InputError as error:
        state.config_error = str(error)
    return render(request, "plan.html", plan=plan, state=state)


@router.get("/nights/{id}")
def _night(request: Request, lab: Lab, id: str) -> Response:
    return render(request, "night.html", report=api.morning_report(id, lab=lab), state=api.night_state(lab=lab))


@router.get("/nights/{id}/logs/{number}")
def _log(request: Request, lab: Lab, id: str, number: int) -> Response:
    """What one slot's commands printed."""
    night = api.morning_report(id, lab=lab).night
    if not night or not (slot := next((slot for slot in night.slots if slot.number == number), None)):
        raise HTTPException(404, f"Night {id} has no slot {number}.")
    return render(request, "log.html", night=night, slot=slot, log=end_of(slot.log))


@router.post("/pause")
def _pause(request: Request, lab: Lab, back: Text = "/") -> Response:
    api.pause_nights(lab=lab)
    return see(request, back)


@router.post("/continue")
def _go_on(request: Request, lab: Lab, back: Text = "/") -> Response:
    api.continue_nights(lab=lab)
    return see(request, back)


@router.post("/mark")
def _mark(request: Request, lab: Lab, study: Text, candidate: Text = "", note: Text = "", back: Text = "/") -> Response:
    api.mark(study, candidate, note, lab=lab)
    return see(request, back)


@router.post("/unmark")
def _unmark(request: Request, lab: Lab, study: Text, candidate: Text = "", back: Text = "/") -> Response:
    api.unmark(study, candidate, lab=lab)
    return see(request, back)


@router.post("/dismiss")
def _dismiss(request: Request, lab: Lab, studies: Text, back: Text = "/") -> Response:
    for study in studies.split():
        api.dismiss(study, lab=lab)
    return see(request, back)
