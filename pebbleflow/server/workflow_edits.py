"""The changes that a request can make to a workflow. None takes code, a path or a delivery."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from pebbleflow import WorkflowEditor, checked_name, suggest
from pebbleflow.errors import PebbleflowError
from pebbleflow.workspace import Workspace

Name = Annotated[str, Field(max_length=500)]
Text = Annotated[str, Field(max_length=10_000)]
Version = Annotated[int | None, Field(ge=1, lt=10**9, description="By default the newest.")]
Time = Annotated[Name | float | None, Field(description='Seconds, or such as "30s" or "5m".')]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewConnection(Body):
    target: Name = Field(description="An input, as STEP/SHEET.")
    sources: list[Name] | None = Field(
        max_length=200,
        description="Each as STEP/SHEET, stacked. With [] a run supplies it; with null, names decide.",
    )


class _Edit(Body):
    revision: str = Field(description="That of the workflow as it was last read.")
    connections: list[NewConnection] = Field(
        [], max_length=200, description="Made together with the edit, to settle the `choices` of a refusal."
    )

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        raise NotImplementedError


class _Addition(_Edit):
    when: Name | None = Field(None, description="The condition that must be true for the step to run.")
    unless: Name | None = Field(None, description="The condition that must be false for the step to run.")

    def gate(self, draft: WorkflowEditor, step: str) -> None:
        draft.set(step, {"when": self.when, "unless": self.unless})


class AddPebble(_Addition):
    action: Literal["add_pebble"]
    pebble: Name
    version: Version = None
    step: Name | None = Field(None, description="The new step's name; by default the pebble's.")

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        self.gate(draft, draft.add_pebble(_pinned(checked_name(self.pebble, "pebble"), self.version), self.step))


class AddWorker(_Addition):
    action: Literal["add_worker"]
    worker: Name = Field(description="A name from /api/workers.")
    step: Name | None = None

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        # In the file, "module:function" imports that module.
        if self.worker not in (known := [spec.name for spec in workspace.workers()]):
            fix = suggest(self.worker, known) or "Workers are written in the workspace's workers/ folder."
            raise PebbleflowError(f'There is no worker "{self.worker}".', fix=fix)
        self.gate(draft, draft.add_worker(self.worker, self.step))


class AddCondition(_Addition):
    action: Literal["add_condition"]
    step: Name
    formula: Text

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        self.gate(draft, draft.add_condition(self.formula, self.step))


class SetFormula(_Edit):
    action: Literal["set_formula"]
    step: Name
    formula: Text

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        draft.set(self.step, {"condition": self.formula})


class Remove(_Edit):
    action: Literal["remove"]
    step: Name

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        draft.remove_steps([self.step])


class SetVersion(_Edit):
    action: Literal["set_version"]
    step: Name
    version: Version = None

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        draft.upgrade([_pinned(self.step, self.version)])


class Connect(_Edit, NewConnection):
    action: Literal["connect"]

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        draft.connect(self.sources, self.target)


class Bind(_Edit):
    """Have an input of the workflow read a dataset by id, or the newest or all with a tag. With none, no longer."""

    action: Literal["bind"]
    input: Name = Field(description="The sheet's name.")
    dataset: Name | None = None
    newest: Name | None = None
    all: Name | None = None
    column: Name | None = None

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        draft.bind(self.input, self.model_dump(include={"dataset", "newest", "all", "column"}))


class SetGate(_Addition):
    """With neither `when` nor `unless`, the step always runs."""

    action: Literal["gate"]
    step: Name

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        self.gate(draft, self.step)


class SetPolicy(_Edit):
    """A key that is left out stays as it is, and null removes it."""

    action: Literal["policy"]
    step: Name
    wait: Time = None
    timeout: Time = None
    retries: int | None = None
    backoff: Time = None
    on_error: Literal["fail", "continue", "run"] | None = None
    fallback: Name = Field("", description='The workflow that "run" starts.')

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        keys = {"wait", "timeout", "retries", "backoff", "on_error"}
        settings: dict[str, Any] = self.model_dump(include=keys, exclude_unset=True)
        if self.on_error == "run":
            settings["on_error"] = {"run": self.fallback}
        draft.set(self.step, settings)


class Keep(_Edit):
    action: Literal["keep"]
    sheet: Name = Field(description="As STEP/SHEET.")
    keep: bool = True

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        (draft.keep if self.keep else draft.stop_keeping)(self.sheet)


class Describe(_Edit):
    action: Literal["description"]
    description: Text

    def apply(self, draft: WorkflowEditor, workspace: Workspace) -> None:
        draft.describe(self.description)


Edit = (
    AddPebble | AddWorker | AddCondition | SetFormula | Remove | SetVersion | Connect | Bind | SetGate | SetPolicy
    | Keep | Describe
)  # fmt: skip


def _pinned(name: str, version: int | None) -> str:
    return f"{name}@{version}" if version else name
