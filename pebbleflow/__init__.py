"""Run Excel workbooks as versioned functions, connected into parallel workflows."""

# ruff: noqa: F401, E501
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.version import __version__

# Each name is imported on first use, so that `pebbleflow --help` loads nothing heavy.
_EXPORTS = {
    "pebbleflow.automation.jobs": "Job",
    "pebbleflow.automation.queue": "Expired QueueFull QueueStopping",
    "pebbleflow.automation.service": "Automation",
    "pebbleflow.automation.status": "RunEntry RunStatus StarterStatus",
    "pebbleflow.comparison.findings": "ColumnDifference Comparison Failures SheetDifference",
    "pebbleflow.datasets": "Dataset",
    "pebbleflow.error_reports": "ErrorReport ProblemReport error_of problem_of",
    "pebbleflow.faces": "BY_API BY_PAGE for_caller work_for",
    "pebbleflow.history.records": "FailureRecord FormulaTime ResultRecord RunRecord StepRecord",
    "pebbleflow.history.wording": "failure_report",
    "pebbleflow.ir.description": "PebbleDescription SheetDescription",
    "pebbleflow.library.differences": "Changes",
    "pebbleflow.library.manifest": "Manifest",
    "pebbleflow.library.pebbles": "Addition PebbleReport",
    "pebbleflow.library.source": "is_side_file",
    "pebbleflow.limits": "Limit LimitError REQUEST_BYTES UPLOAD_BYTES",
    "pebbleflow.messages": "command_line edit_in worded",
    "pebbleflow.names": "checked_name file_name name_key suggest",
    "pebbleflow.runner.backends.remote_workers": "offer_workers",
    "pebbleflow.runner.options": "Progress Upload",
    "pebbleflow.runner.outputs.result_store": "SavedResult",
    "pebbleflow.runner.outputs.results": "RunResult",
    "pebbleflow.runner.pipeline.retry": "has_stuck_calls",
    "pebbleflow.runner.run": "RunFailed",
    "pebbleflow.secrecy": "public_text",
    "pebbleflow.storage.files": "disk_full is_disk_full",
    "pebbleflow.values": "CellError",
    "pebbleflow.workers": "NotReady WorkerSpec worker",
    "pebbleflow.workflow.edit.editor": "WorkflowEditor",
    "pebbleflow.workflow.edit.outline": "OpenInput ParameterReport WorkflowOutline",
    "pebbleflow.workflow.planner.plan": "Feed",
    "pebbleflow.workflow.planner.reports": "DeliveryReport InputReport StarterReport StepReport WorkflowReport WorkflowSummary",
    "pebbleflow.workflow.schema.policy": "Policy duration_text",
    "pebbleflow.workspace": "Workspace calculate",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = ["PebbleflowError", "__version__", *_HOMES]


def _load(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pebbleflow' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


# The same names for type checkers and editors. They must not see `__getattr__`, or they would accept any name.
if TYPE_CHECKING:
    from pebbleflow.automation.jobs import Job
    from pebbleflow.automation.queue import Expired, QueueFull, QueueStopping
    from pebbleflow.automation.service import Automation
    from pebbleflow.automation.status import RunEntry, RunStatus, StarterStatus
    from pebbleflow.comparison.findings import ColumnDifference, Comparison, Failures, SheetDifference
    from pebbleflow.datasets import Dataset
    from pebbleflow.error_reports import ErrorReport, ProblemReport, error_of, problem_of
    from pebbleflow.faces import BY_API, BY_PAGE, for_caller, work_for
    from pebbleflow.history.records import FailureRecord, FormulaTime, ResultRecord, RunRecord, StepRecord
    from pebbleflow.history.wording import failure_report
    from pebbleflow.ir.description import PebbleDescription, SheetDescription
    from pebbleflow.library.differences import Changes
    from pebbleflow.library.manifest import Manifest
    from pebbleflow.library.pebbles import Addition, PebbleReport
    from pebbleflow.library.source import is_side_file
    from pebbleflow.limits import REQUEST_BYTES, UPLOAD_BYTES, Limit, LimitError
    from pebbleflow.messages import command_line, edit_in, worded
    from pebbleflow.names import checked_name, file_name, name_key, suggest
    from pebbleflow.runner.backends.remote_workers import offer_workers
    from pebbleflow.runner.options import Progress, Upload
    from pebbleflow.runner.outputs.result_store import SavedResult
    from pebbleflow.runner.outputs.results import RunResult
    from pebbleflow.runner.pipeline.retry import has_stuck_calls
    from pebbleflow.runner.run import RunFailed
    from pebbleflow.secrecy import public_text
    from pebbleflow.storage.files import disk_full, is_disk_full
    from pebbleflow.values import CellError
    from pebbleflow.workers import NotReady, WorkerSpec, worker
    from pebbleflow.workflow.edit.editor import WorkflowEditor
    from pebbleflow.workflow.edit.outline import OpenInput, ParameterReport, WorkflowOutline
    from pebbleflow.workflow.planner.plan import Feed
    from pebbleflow.workflow.planner.reports import (
        DeliveryReport,
        InputReport,
        StarterReport,
        StepReport,
        WorkflowReport,
        WorkflowSummary,
    )
    from pebbleflow.workflow.schema.policy import Policy, duration_text
    from pebbleflow.workspace import Workspace, calculate
else:
    __getattr__ = _load
