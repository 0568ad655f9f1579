"""Compares the whole of a result file with what the run gave, and finds an execution's rows in it."""

from pathlib import Path

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.history.records import ResultRecord, RunRecord
from pebbleflow.history.saved_inputs import SavedInputs
from pebbleflow.history.wording import counted
from pebbleflow.io.plain_values import value_text
from pebbleflow.ir.program import Output
from pebbleflow.library.pebbles import Library
from pebbleflow.memory import NotEnoughMemory
from pebbleflow.runner.options import RunOptions
from pebbleflow.runner.past.result import past_result
from pebbleflow.second_opinion.findings import MOST_SHOWN, Disagreement, Verification, VerifiedSheet
from pebbleflow.second_opinion.matching import by_header, differing, padded, start_of
from pebbleflow.second_opinion.result_file import ResultFile, find_result
from pebbleflow.second_opinion.statement_check import check_statements
from pebbleflow.values import Mask, Table
from pebbleflow.values.addresses import place


class ResultCheck:
    """Making one compares the file, and adds what it finds to `findings`."""

    def __init__(
        self, root: Path, library: Library, record: RunRecord, kept: SavedInputs, findings: Verification
    ) -> None:
        self._record, self._findings = record, findings
        # By sheet: the rows that the run gave, or else the file's; and by header, the cells in which the two differ.
        self._tables: dict[str, Table] = {}
        self._changed: dict[str, dict[str, Mask]] = {}
        check_statements(record, findings)
        file = find_result(root, record)
        if not isinstance(file, ResultFile):
            findings.unfinished += [file] if file else []
            findings.note("With no result file, the sample is compared with the run as pebbleflow calculates it again.")
            return
        findings.file = str(file.path)
        try:
            given = past_result(root, library, record, kept, RunOptions()).parts
        except PebbleflowError as error:
            given = {}
            cause = "The whole result does not fit in memory." if isinstance(error, NotEnoughMemory) else error.cause
            findings.unfinished.append(f"Only the sample's rows are looked for in the result file. {cause}")
        against = "the run, calculated again by pebbleflow" if kept.result is None else "the copy that the run kept"
        for result in record.results:
            findings.sheets.append(sheet := VerifiedSheet(result.sheet))
            try:
                found = self._tables[result.sheet] = file.sheet(result)
            except NotEnoughMemory as error:
                findings.unfinished.append(f'The sheet "{result.sheet}" was not read. {error.cause}')
                continue
            except PebbleflowError as error:
                findings.disagreements.append(Disagreement(f"{result.sheet} in the result file", error.cause))
                sheet.same = False
                continue
            uncut = (name for name in given if _is_cut_from(result.sheet, name))
            if name := result.sheet if result.sheet in given else next(uncut, ""):
                sheet.against, self._tables[result.sheet] = against, Table.concat(given[name])
                self._compare(sheet, self._tables[result.sheet], found, is_table=result.rows is not None)
            elif given:
                findings.unfinished.append(f'The sheet "{result.sheet}" could not be calculated again.')

    def changed_cells(self, step: str, output: Output, rows: Table) -> dict[str, Mask] | None:
        """By header, which of an execution's cells the file has otherwise. None if the file has no such sheet."""
        sheets = [one.sheet for one in self._record.results if one.sheet in self._tables and _is_of(one, step, output)]
        for sheet in sheets:
            if (start := start_of(rows, self._tables[sheet])) is not None:
                return {name: mask[start : start + len(rows)] for name, mask in self._changed.get(sheet, {}).items()}
        return {name: np.ones(len(rows), bool) for name in by_header(rows)} if sheets else None

    def _compare(self, sheet: VerifiedSheet, own: Table, found: Table, is_table: bool) -> None:
        length, shown = max(len(own), len(found)), []
        ours, theirs, changed = by_header(own), by_header(found), self._changed.setdefault(sheet.sheet, {})
        if is_table and len(own) != len(found):
            what = f"It has {counted(len(found), 'row')}, and the run gave {len(own):,}."
            shown.append(Disagreement(f"{sheet.sheet} in the result file", what))
        # What the run gave always has its source rows, and the file only if they were asked for.
        unasked = ("Source row", "Source file")
        for name in ours if is_table else ours | theirs:
            if is_table and name not in theirs and name.startswith(unasked):
                continue
            field = (ours.get(name) or theirs[name])[0]
            given, has = (padded(side[name][1] if name in side else None, length) for side in (ours, theirs))
            changed[name] = differing(given, field, has)
            if is_table and name not in theirs:
                shown.append(Disagreement(f"{sheet.sheet} in the result file", f'It has no column "{name}".'))
                continue
            for row in np.flatnonzero(changed[name])[:MOST_SHOWN].tolist():
                cell = place(sheet.sheet, row + 1 + is_table, list(theirs if name in theirs else ours).index(name) + 1)
                now, then = (value_text(column.item(row), field) or "empty" for column in (has, given))
                what = f"{name if is_table else 'It'} is {now}, and the run gave {then}."
                shown.append(Disagreement(f"{cell} in the result file", what))
        self._findings.disagreements += shown[:MOST_SHOWN]
        sheet.same, sheet.cells = not shown, length * len(changed)
        sheet.differing = sum(int(mask.sum()) for mask in changed.values())


def _is_of(result: ResultRecord, step: str, output: Output) -> bool:
    """A sheet that shares its name has its step in brackets, and a report may have its scenario or case too."""
    if f", {step}, " not in f", {result.step}, " or (result.rows is None) != bool(output.report):
        return False
    if output.report and " (" in result.sheet:
        return output.name.startswith(result.sheet.partition(" (")[0])
    return result.sheet == output.name or _is_cut_from(result.sheet, f"{output.name} ({step})")


def _is_cut_from(sheet: str, name: str) -> bool:
    """In a workbook, a name is cut short to leave room for what it has in brackets."""
    own, bracket, rest = sheet.rpartition(" (")
    return bool(bracket) and name.startswith(own) and name.endswith(bracket + rest)
