"""Run Excel workbooks as versioned functions, connected into parallel workflows."""

# ruff: noqa: F401
import ast
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pebbleflow.errors import PebbleflowError
from pebbleflow.version import __version__

# Type checkers see these as imports. When run, each is loaded on first use, so that `pebbleflow --help` stays light.
if TYPE_CHECKING:
    from pebbleflow.automation.as_run import WorkflowAsRun
    from pebbleflow.automation.comparisons import ComparisonStatus, RunComparison
    from pebbleflow.automation.jobs import Job
    from pebbleflow.automation.past_orders import PastOrder
    from pebbleflow.automation.queue import Expired, QueueFull, QueueStopping
    from pebbleflow.automation.run_list import RunPage, StartedBy
    from pebbleflow.automation.service import Automation
    from pebbleflow.automation.starters.timed import next_times
    from pebbleflow.automation.status import RunEntry, RunState, RunStatus, StarterStatus
    from pebbleflow.browsing.browser import BrowsedSheet, ReportWindow, ResultBrowser, RowWindow
    from pebbleflow.browsing.charts import ChartChoice, Plot
    from pebbleflow.browsing.filters import RowFilter
    from pebbleflow.browsing.selection import RowSelection, SortKey
    from pebbleflow.browsing.totals import ResultTotals
    from pebbleflow.calculator.calculating import Calculator, PebbleForm
    from pebbleflow.calculator.showing import ShownSheet
    from pebbleflow.choices.matches import FileMatch
    from pebbleflow.choices.run_choices import RunChoices
    from pebbleflow.comparison.findings import ColumnDifference, Comparison, Failures, SheetDifference, shown_value
    from pebbleflow.datasets.manifest import Dataset
    from pebbleflow.datasets.preview import DatasetPreview
    from pebbleflow.error_reports import ErrorReport, ProblemReport, error_of, outcome_of, problem_of
    from pebbleflow.faces import BY_API, BY_PAGE, for_caller, work_for
    from pebbleflow.history.records import FailureRecord, FormulaTime, ResultRecord, RunRecord, StepRecord
    from pebbleflow.history.wording import counted, failure_report
    from pebbleflow.inspection.proposal import Proposal, ProposedCell
    from pebbleflow.inspection.trace import Trace
    from pebbleflow.ir.description import PebbleDescription, SheetDescription
    from pebbleflow.library.differences import Changes
    from pebbleflow.library.manifest import Manifest
    from pebbleflow.library.namesakes import Namesakes
    from pebbleflow.library.pebbles import Addition, PebbleReport
    from pebbleflow.library.renaming import Removal
    from pebbleflow.library.source import check_is_a_name, is_side_file
    from pebbleflow.limits import REQUEST_BYTES, UPLOAD_BYTES, Limit, LimitError
    from pebbleflow.memory import out_of_memory_explained
    from pebbleflow.messages import command_line, edit_in, worded
    from pebbleflow.names import checked_name, file_name, name_key, suggest
    from pebbleflow.runner.backends.remote_workers import offer_workers
    from pebbleflow.runner.options import Progress, QuietProgress, Upload
    from pebbleflow.runner.outputs.result_store import SavedResult
    from pebbleflow.runner.outputs.results import RunResult
    from pebbleflow.runner.run import RunFailed
    from pebbleflow.second_opinion.findings import Verification
    from pebbleflow.secrecy import public_text
    from pebbleflow.storage.files import disk_full, is_disk_full
    from pebbleflow.storage.patterns import files_matching
    from pebbleflow.stored_tests.coverage.gaps import Gap
    from pebbleflow.stored_tests.outcomes import CaseOutcome, FailsItsTests, StoredTestReport
    from pebbleflow.stored_tests.service import StoredTest
    from pebbleflow.templates.template import Template, TemplateSheet
    from pebbleflow.threads import has_stuck_calls
    from pebbleflow.values import CellError
    from pebbleflow.verify.proof import ProofReport
    from pebbleflow.viewing.drafts import InterfaceDraft, MarkedCells
    from pebbleflow.viewing.reading import SelectedCells
    from pebbleflow.viewing.windows import SheetWindow
    from pebbleflow.viewing.workbooks import WorkbookOutline
    from pebbleflow.workers.declaration import worker
    from pebbleflow.workers.spec import NotReady, WorkerSpec
    from pebbleflow.workflow.edit.automatic import AutomationSetup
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
    (_BLOCK,) = (node for node in ast.parse(Path(__file__).read_bytes()).body if isinstance(node, ast.If))
    _HOMES = {alias.name: line.module for line in _BLOCK.body for alias in line.names}
    __all__ = ["PebbleflowError", "__version__", *_HOMES]

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'pebbleflow' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
