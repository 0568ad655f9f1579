"""The library as its users see it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pebbleflow.errors import PebbleflowError
from pebbleflow.ir.interface import Interface
from pebbleflow.library.drop_in import DropIn
from pebbleflow.library.gate import UNTESTED, VersionGate, checked_reason
from pebbleflow.library.manifest import Manifest
from pebbleflow.library.program_cache import load_or_compile
from pebbleflow.library.source import CompiledPebble, PebbleSource, ProvenPebble, compile_and_prove, parse_source
from pebbleflow.library.versions import Versions
from pebbleflow.messages import command, say
from pebbleflow.names import checked_name, name_key
from pebbleflow.storage.folder import Folder
from pebbleflow.verify.proof import Difference, Proof, ProofReport

if TYPE_CHECKING:
    from pebbleflow.compiler import PebbleDescription
    from pebbleflow.inspection.proposal import Proposal


@dataclass(frozen=True)
class Addition:
    """What adding a workbook did, or would do."""

    name: str
    version: int
    # False if the newest version already is this workbook.
    is_new: bool
    description: PebbleDescription
    proof: Proof
    accepted_differences: bool
    matches_excel: bool
    # In words, what was followed or dropped of the last version's interface.
    interface_changes: list[str] = field(default_factory=list)
    # From `check` only: the cells that a model with no interface might take in and give out.
    proposal: Proposal | None = None
    # In words, how it fared in the pebble's stored tests.
    tests: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PebbleReport:
    name: str
    version: int
    # The stored workbook.
    path: Path
    description: PebbleDescription
    # All the pebble's versions, oldest first.
    versions: list[Manifest]
    # What the proof said when this version was added.
    proof: list[str]
    accepted_differences: bool
    matches_excel: bool
    proof_report: ProofReport
    # The workbooks in library/ that are named for the pebble.
    dropped: list[str]


def read_pebble(path: Path, name: str | None, interface: Interface) -> PebbleSource:
    """A workbook that is to be added."""
    fix = command(say("Give it another with {name}."), "Rename the file, and add it again.")
    name = checked_name(path.stem if name is None else name, "pebble", place=str(path), fix=fix)
    return replace(PebbleSource.read(path, name, str(path)), interface=interface)


def addition_of(pebble: ProvenPebble, versions: Versions | None, accept_differences: bool) -> Addition:
    """What adding the workbook would do. With no library, it would be a first version."""
    from pebbleflow.compiler import describe

    source, _, program, proof = pebble
    newest = versions.newest(source.name) if versions else None
    is_new = not (versions and newest and versions.holds(newest, pebble) and versions.maps_alike(newest, pebble))
    was_accepted = bool(newest and not is_new and newest.accepted_differences)
    if not (proof.passes or accept_differences or was_accepted):
        raise proof.refusal(source.place)
    name, version = (newest.name, newest.version + is_new) if newest else (source.name, 1)
    is_accepted = was_accepted or not proof.passes
    return Addition(name, version, is_new, describe(program), proof, is_accepted, proof.matches_excel)


def _checked(pebble: ProvenPebble, versions: Versions | None, accept_differences: bool) -> Addition:
    from pebbleflow.library.proposing import proposal_for

    return replace(addition_of(pebble, versions, accept_differences), proposal=proposal_for(pebble, accept_differences))


def check_alone(source: PebbleSource, accept_differences: bool) -> Addition:
    """What adding the workbook to an empty library would do."""
    return _checked(compile_and_prove(*parse_source(source)), None, accept_differences)


class Library:
    def __init__(self, folder: Folder, notify: Callable[[str], None], gate: VersionGate) -> None:
        self.versions = Versions(folder, gate)
        self.folder, self._notify = folder, notify
        self._drop_in = DropIn(self.versions, notify)
        self._opened: dict[Path, CompiledPebble] = {}

    def pick_up(self) -> None:
        """Store the dropped workbooks that are new or changed, and tell of the broken ones."""
        for paths in self._drop_in.files().values():
            self._drop_in.pick_up(paths)

    def add(
        self, source: PebbleSource, message: str, accept_differences: bool, drop: Sequence[str] = (),
        accept_changes: str | None = None,
    ) -> Addition:  # fmt: skip
        reason = checked_reason(accept_changes)
        pebble, changes = self.versions.prove_as_next(source, drop)
        if not pebble.proof.passes:  # a broken workbook is refused before anything changes
            addition_of(pebble, self.versions, accept_differences)
        with self.folder.locked():
            dropped = self.dropped(source.name)
            is_elsewhere = dropped and not any(path.samefile(source.path) for path in dropped)
            held = self._pick_up_rival(dropped, source) if is_elsewhere else None
            addition = addition_of(pebble, self.versions, accept_differences)
            clearance = self.versions.clear(pebble, reason) if addition.is_new else UNTESTED
            if addition.is_new:
                stored = self.versions.store(pebble, message, held, clearance)
                if held:
                    place = self.folder.place(dropped[0])
                    self._notify(f"{place} still holds version {held}. An edit to it would supersede {stored.label}.")
            if dropped and not is_elsewhere:
                self._drop_in.pick_up(dropped)  # so that it is known to hold this version
        return replace(addition, interface_changes=changes, tests=clearance.lines)

    def check(
        self,
        source: PebbleSource,
        accept_differences: bool,
        drop: Sequence[str] = (),
        accept_changes: str | None = None,
    ) -> Addition:
        pebble, changes = self.versions.prove_as_next(source, drop)
        addition = _checked(pebble, self.versions, accept_differences)
        clearance = self.versions.clear(pebble, checked_reason(accept_changes)) if addition.is_new else UNTESTED
        return replace(addition, interface_changes=changes, tests=clearance.lines + clearance.changes)

    def _pick_up_rival(self, dropped: list[Path], source: PebbleSource) -> int | None:
        """A dropped workbook of the same name came first, unless it is a copy of the one being added."""
        try:
            if self._drop_in.read(dropped).sha256 == source.sha256:
                return None
        except PebbleflowError:
            return None
        return self._drop_in.pick_up(dropped)

    def dropped(self, name: str) -> list[Path]:
        """The workbooks in library/ that are named for this pebble."""
        return self._drop_in.files().get(name_key(name), [])

    def has(self, name: str) -> bool:
        """Whether there is such a pebble, or a dropped workbook that should have become it."""
        return bool(self.versions.numbers(name)) or name_key(name) in self._drop_in.files()

    def find(self, name: str, version: int | None = None) -> Manifest:
        """This version of a pebble, or its newest."""
        if not self.versions.numbers(name) and (dropped := self.dropped(name)):
            check_alone(self._drop_in.read(dropped), accept_differences=False)  # says why it is no pebble
        return self.versions.manifest(name, version)

    def open(self, manifest: Manifest) -> CompiledPebble:
        """The version, ready to run. Its workbook's hash is checked each time, and it is compiled once."""
        source = self.versions.open(manifest)
        if source.path not in self._opened or self._opened[source.path].source.key != source.key:
            self._opened[source.path] = load_or_compile(source, self.versions.compiled)
        return self._opened[source.path]

    def open_after(self, earlier: Manifest, path: Path) -> CompiledPebble:
        """A workbook, ready to run with what it would keep of a version's interface. Nothing is added."""
        source = PebbleSource.read(path, path.stem, str(path))
        if earlier.interface != Interface():
            try:
                # The tables of its input and output cells are named after the pebble.
                source = self.versions.following(earlier, parse_source(replace(source, name=earlier.name)))[0].source
            except PebbleflowError:
                if name_key(path.stem) == name_key(earlier.name):
                    raise
                self._notify(f"{path} runs without the interface of {earlier.label}, whose cells were not found in it.")
        return load_or_compile(source, self.versions.compiled, prove=True)

    def newest_of_each(self) -> list[Manifest]:
        found = []
        for key in self.versions.folders():
            try:
                found.append(self.versions.manifest(key))
            except PebbleflowError as error:
                self._notify(str(error))
        return found

    def problems(self) -> list[PebbleflowError]:
        found = self._drop_in.problems()
        for key in self.versions.folders():
            try:
                self.versions.manifest(key)
            except PebbleflowError as error:
                found.append(error)
        return found

    def report(self, manifest: Manifest) -> PebbleReport:
        from pebbleflow.compiler import describe

        source, program = self.open(manifest)
        history = [self.versions.manifest(manifest.name, number) for number in self.versions.numbers(manifest.name)]
        return PebbleReport(
            manifest.name,
            manifest.version,
            source.path,
            describe(program),
            history,
            manifest.proof,
            manifest.accepted_differences,
            manifest.matches_excel,
            ProofReport.of(manifest.proof, [Difference(**one) for one in manifest.differences]),
            [path.name for path in self.dropped(manifest.name)],
        )
