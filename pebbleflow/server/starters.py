"""The route that lists the starters."""

from fastapi import APIRouter, Request

from pebbleflow.automation.starters.status import StarterStatus

router = APIRouter(prefix="/api", tags=["Starters"])


@router.get("/starters")
def list_starters(request: Request) -> list[StarterStatus]:
    """What starts each workflow, when it next does, and how it last went."""
    return request.app.state.starters.statuses()
