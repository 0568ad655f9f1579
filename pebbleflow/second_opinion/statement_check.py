"""Checks that a run's statements are the files that it wrote."""

from pathlib import Path

from pebbleflow.errors import PebbleflowError
from pebbleflow.history.records import RunRecord
from pebbleflow.history.wording import counted
from pebbleflow.io.write.statement_sets import checksum, listed_sets
from pebbleflow.second_opinion.findings import MOST_SHOWN, Disagreement, Verification


def check_statements(record: RunRecord, findings: Verification) -> None:
    if not record.statements:
        return
    if not record.statements.folder:
        findings.note("The statements that the server keeps are not compared.")
        return
    folder = Path(record.statements.folder)
    try:
        own = next((one for one in listed_sets(folder) if one.digest == record.statements.digest), None)
    except PebbleflowError as error:
        findings.unfinished.append(f"{error.place}: {error.cause}")
        return
    if not own:
        findings.unfinished.append(f"The run's statements in {folder} have since been replaced, moved or deleted.")
        return
    changed, unread = [], []
    for name, written in own.files.items():
        try:
            if checksum(folder / name) != written:
                changed.append(Disagreement(str(folder / name), "It has been saved again since the run wrote it."))
        except OSError:
            unread.append(folder / name)
    findings.statements = len(own.files) - len(changed) - len(unread)
    findings.disagreements += changed[:MOST_SHOWN]
    if unread:
        findings.unfinished.append(
            f"{counted(len(unread), 'file')} of the statements cannot be found or read. The first is {unread[0]}."
        )
