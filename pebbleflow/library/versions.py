"""The stored versions: library/versions/<pebble>/<number>/ holds a workbook and its manifest."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pebbleflow.errors import NotFound, PebbleflowError, raise_all
from pebbleflow.library.manifest import Manifest, read_manifest
from pebbleflow.library.program_cache import CompiledPebbles, load_or_compile
from pebbleflow.library.source import ParsedSource, PebbleSource, ProvenPebble, compile_and_prove, parse_source
from pebbleflow.messages import say
from pebbleflow.names import name_key, suggest
from pebbleflow.storage import atomic
from pebbleflow.storage.files import file_errors
from pebbleflow.storage.folder import Folder

_MANIFEST = "manifest.json"


class Versions:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._path = folder.library / "versions"
        self.compiled = CompiledPebbles(folder.compiled)

    def folders(self) -> list[str]:
        """The name of each pebble's folder, which matches its own."""
        return sorted({path.parent.parent.name for path in self._path.glob(f"*/[1-9]*/{_MANIFEST}")})

    def names(self) -> list[str]:
        """The pebbles' names as their users spell them, where the manifest can tell."""
        return [self._spelling(key) for key in self.folders()]

    def numbers(self, name: str) -> list[int]:
        """The versions of a pebble, oldest first. There are none if there is no such pebble."""
        home = self.home(name)
        try:
            entries = [entry.name for entry in home.iterdir()] if home.parent == self._path else []
        except (OSError, ValueError):
            return []
        return sorted(int(entry) for entry in entries if re.fullmatch("[1-9][0-9]*", entry))

    def manifest(self, name: str, version: int | None = None) -> Manifest:
        """Of this version, or of the newest."""
        numbers = self.numbers(name)
        if not numbers:
            fix = suggest(name, self.names()) or "The library is empty: add a workbook with `pebbleflow add FILE`."
            raise NotFound(f'The library has no pebble "{name}".', fix=fix)
        if version is not None and version not in numbers:
            raise NotFound(
                f'The library has no version {version} of "{name}".', fix=f"The newest is version {numbers[-1]}."
            )
        path = self.home(name) / str(version or numbers[-1]) / _MANIFEST
        return read_manifest(path, self.folder.place(path))

    def newest(self, name: str) -> Manifest | None:
        return self.manifest(name) if self.numbers(name) else None

    def path(self, manifest: Manifest) -> Path:
        return self.home(manifest.name) / str(manifest.version) / manifest.file

    def open(self, manifest: Manifest) -> PebbleSource:
        """The version's workbook, checked against its hash."""
        path = self.path(manifest)
        place = self.folder.place(path)
        source = PebbleSource.read(path, manifest.name, place) if path.exists() else None
        if source is None or source.sha256 != manifest.sha256:
            raise PebbleflowError(
                f"The workbook of {manifest.label} {'has changed since it was added' if source else 'is missing'}.",
                place=place,
                fix="Restore it from git or from a backup. To change a pebble, edit a copy and add that.",
            )
        return replace(source, interface=manifest.interface)

    def prove_as_next(self, source: PebbleSource) -> ProvenPebble:
        """The workbook as its pebble's next version: with that name, and the --in or --out cells that it lacks."""
        if not (newest := self.newest(source.name)):
            return compile_and_prove(*parse_source(source))
        given, old = source.interface, newest.interface
        interface = replace(old, **{part: value for part, value in vars(given).items() if value})
        following = parse_source(replace(source, name=newest.name, interface=interface))
        kept = [*(() if given.inputs else old.inputs.items()), *(() if given.outputs else old.outputs.items())]
        if kept and source.sha256 != newest.sha256:
            from pebbleflow.library.mapping import moved_cells

            try:
                earlier = self.open(newest)
            except PebbleflowError as error:
                fix = say(
                    "Give {cells_in} and {cells_out} again, since its cells cannot be checked against that version's."
                )
                raise PebbleflowError(error.cause, place=source.place, fix=fix) from None
            raise_all(list(moved_cells(earlier, following, kept)), place=source.place)
        return compile_and_prove(*following)

    def holds(self, manifest: Manifest, pebble: ProvenPebble) -> bool:
        """Whether the version is intact, and this workbook is at most a re-save of it."""
        try:
            stored = self.open(manifest)
        except PebbleflowError:
            return False
        if stored.sha256 == pebble.source.sha256:
            return True
        from pebbleflow.library.resaving import is_resave

        # Once its saved values are put right, a workbook is no longer the one whose differences were accepted.
        is_mended = manifest.accepted_differences and pebble.proof.passes
        # Fingerprints are not stored, so that a release may change how they are taken.
        return not is_mended and is_resave(parse_source(stored), ParsedSource(pebble.source, pebble.workbook))

    def maps_alike(self, manifest: Manifest, pebble: ProvenPebble) -> bool:
        """Whether a workbook that the version holds has the same named cells, however they are spelled."""
        old, new = manifest.interface, pebble.source.interface
        if repr(old) == repr(new):  # the order of the columns counts
            return True
        if (old.checks, old.each, old.group, old.keys) != (new.checks, new.each, new.group, new.keys):
            return False
        return load_or_compile(self.open(manifest), self.compiled).program.regions == pebble.program.regions

    def store(self, pebble: ProvenPebble, message: str = "", left_in_library: int | None = None) -> Manifest:
        """Make the next version."""
        source, _, program, proof = pebble
        with self.folder.locked():
            newest = self.newest(source.name)
            version = newest.version + 1 if newest else 1
            suffix = ".xlsm" if source.path.suffix.lower() == ".xlsm" else ".xlsx"
            manifest = Manifest(
                name=newest.name if newest else source.name,
                version=version,
                file=f"v{version}{suffix}",
                sha256=source.sha256,
                added=datetime.now(UTC).isoformat(timespec="seconds"),
                message=message,
                source=source.path.name,
                mode=program.mode.value,
                inputs=[sheet.name for sheet in program.inputs],
                outputs=[output.name for output in program.outputs if output.is_final],
                left_in_library=left_in_library,
                left_unedited=left_in_library is not None,
                cells_in=source.interface.inputs,
                cells_out=source.interface.outputs,
                across=list(source.interface.across),
                each=source.interface.each,
                group=source.interface.group,
                key=list(source.interface.keys),
                checks=list(source.interface.checks),
                proof=proof.lines(),
                accepted_differences=not proof.passes,
                matches_excel=proof.matches_excel,
            )
            self._publish(manifest, source.content)
        self.compiled.save(source.key, program)
        return manifest

    def _publish(self, manifest: Manifest, content: bytes) -> None:
        """One rename makes the whole version appear."""
        target = self.path(manifest).parent
        with file_errors(self.folder.place(target), "written"):
            self._path.mkdir(exist_ok=True)
            with atomic.draft_folder(self._path) as draft:
                (draft / manifest.file).write_bytes(content)
                (draft / _MANIFEST).write_bytes(manifest.to_json().encode(errors="replace"))
                target.parent.mkdir(exist_ok=True)
                atomic.publish(draft, target)

    def home(self, name: str) -> Path:
        # Names that match share a folder, so no two folders can collide on a case-blind system.
        return self._path / name_key(name).replace(" ", "-")

    def _spelling(self, key: str) -> str:
        try:
            return self.manifest(key).name if self.numbers(key) else key
        except PebbleflowError:
            return key
