"""What routes ask for by annotation."""

from typing import Annotated

from fastapi import Depends, Request

from pebbleflow import Automation
from pebbleflow.workspace import Workspace


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


async def _automation(request: Request) -> Automation:
    return request.app.state.automation


ServedWorkspace = Annotated[Workspace, Depends(_workspace)]
ServedAutomation = Annotated[Automation, Depends(_automation)]
