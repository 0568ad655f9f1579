"""Tells a plain re-save from an edit. Everything in the file counts, except what saving is known to change."""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from pebbleflow.diff.fingerprints import fingerprint
from pebbleflow.errors import PebbleflowError
from pebbleflow.library.source import ParsedSource, PebbleSource
from pebbleflow.workbook.container import open_xlsx, reporting_damage
from pebbleflow.workbook.model import Workbook
from pebbleflow.workbook.parts import Package, is_on, part_key

_PARTS_OF_SAVING = re.compile(r"content_types|docprops/(app|thumbnail)|calcchain|printersettings|volatiledependencies")
# Elements and attributes, by their local names.
_CHANGED_BY_SAVING = {
    # Who saved it, when, where, and with what.
    *("created", "modified", "lastModifiedBy", "lastPrinted", "revision", "revisionPtr", "absPath", "fileVersion"),
    *("calcId", "fullCalcOnLoad", "refreshedBy", "refreshedDate", "Ignorable"),
    # Where the window and the cursor were.
    *("bookViews", "selection", "tabSelected", "topLeftCell", "activePane", "zoomScale", "zoomScaleNormal"),
    # Sizes that follow from the cells or the screen, and the exact places of drawings, which drift.
    *("dimension", "spans", "dyDescent", "colOff", "rowOff", "xfrm", "Anchor"),
    # Which parts of a style were set by hand. They look the same either way.
    *("applyFont", "applyFill", "applyBorder", "applyAlignment", "applyProtection", "applyNumberFormat"),
    # Identifiers that are made afresh, and a chart's copies of the cells' values.
    *("uid", "uniqueId", "creationId", "axId", "crossAx", "numCache", "strCache"),
}
# The lists of the styles part, each before those that point into it, and the attribute that holds an index into it.
_STYLE_LISTS = {
    "fonts": "fontId",
    "fills": "fillId",
    "borders": "borderId",
    "dxfs": "dxfId",
    "cellStyleXfs": "xfId",
    "cellXfs": "s",
}
_STYLES, _STRINGS = "xl/styles.xml", "xl/sharedstrings.xml"
_NOTE_BOX = "{urn:schemas-microsoft-com:vml}shape"


def is_resave(old: ParsedSource, new: ParsedSource) -> bool:
    """Whether the workbooks differ only as two saves of the same content do."""
    return (
        fingerprint(old.workbook) == fingerprint(new.workbook)
        and _formulas_without_values(old.workbook) == _formulas_without_values(new.workbook)
        and _digests_of_parts(old.source) == _digests_of_parts(new.source)
    )


def _formulas_without_values(workbook: Workbook) -> list[set[tuple[int, int]]]:
    """The values themselves do not count, since saving recalculates TODAY and RAND."""
    sheets = workbook.sheets
    return [{at for at, cell in sheet.cells.items() if cell.formula and cell.value is None} for sheet in sheets]


def _digests_of_parts(source: PebbleSource) -> dict[str, str]:
    with open_xlsx(source.content, source.place) as archive, reporting_damage(source.place):
        parts = _Parts(archive)
        names = {part_key(entry.filename): entry.filename for entry in archive.infolist() if not entry.is_dir()}
        counted = (key for key in names if key != _STRINGS and not _PARTS_OF_SAVING.search(key))
        return {key: parts.digest(names[key]) for key in counted if not key.endswith(".rels")}


class _Parts:
    """Saving renumbers styles, strings and links, so each index is replaced by what it points to."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive, self._package = archive, Package(archive)
        self._targets: dict[str, dict[str, str]] = {}
        if self._package.has(_STYLES):
            styles = self._package.tree(_STYLES)
            codes = styles.iterfind("{*}numFmts/*")
            self._targets["numFmtId"] = {code.get("numFmtId", ""): code.get("formatCode", "") for code in codes}
            for name, attribute in _STYLE_LISTS.items():
                entries = enumerate(styles.iterfind(f"{{*}}{name}/*"))
                self._targets[attribute] = {str(index): _digest(self._facts(entry)) for index, entry in entries}
        self._targets["style"] = self._targets.setdefault("s", {})
        growing = self._package.growing_tree(_STRINGS) if self._package.has(_STRINGS) else ()
        strings = (item for root, done in growing for item in self._package.take_finished(root, done))
        self._fonts_in_strings = {str(index): self._fonts_in(item) for index, item in enumerate(strings)}

    def digest(self, part: str) -> str:
        try:
            with reporting_damage(part):
                return _digest(self._facts_of_part(part))
        except PebbleflowError:  # it is no XML, as macros and pictures are not
            with self._archive.open(part) as file:
                return _digest(iter(lambda: file.read(1 << 16), b""))

    def _facts_of_part(self, part: str) -> Iterator[object]:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        links = self._package.tree(listing) if self._package.has(listing) else ()
        targets = {link.get("Id", ""): link.get("Target", "") for link in links}
        self._targets["link"] = {key: "" if _PARTS_OF_SAVING.search(to.lower()) else to for key, to in targets.items()}
        yield sorted(set(self._targets["link"].values()) - {""})
        for root, done in self._package.growing_tree(part):
            if (rows := root.find("{*}sheetData")) is not None:
                for row in self._package.take_finished(rows, done):
                    yield from self._facts_of_row(row)
        if part_key(part) == _STYLES:
            root[:] = [child for child in root if _local(child.tag) not in (*_STYLE_LISTS, "numFmts")]
        yield from self._facts(root)

    def _facts_of_row(self, row: Element) -> Iterator[object]:
        """How the cells look. What they hold is in the workbook's fingerprint."""
        if not is_on(row, "customHeight"):
            row.attrib.pop("ht", None)
        yield self._attributes(row)
        for cell in row:
            shared = self._fonts_in_strings.get(cell.findtext("{*}v", "")) if cell.get("t") == "s" else None
            yield cell.get("r"), self._targets["s"].get(cell.get("s", "0")), shared or self._fonts_in(cell)

    def _fonts_in(self, text: Element) -> list[object]:
        return [fact for run in text.iterfind(".//{*}r") for fact in self._facts(run)]

    def _facts(self, element: Element) -> Iterator[object]:
        if _local(element.tag) in _CHANGED_BY_SAVING:
            return
        if element.tag == _NOTE_BOX:
            element.attrib.pop("style", None)  # its size, which drifts too
        yield element.tag, self._attributes(element), element.text if not len(element) else None
        for child in element:
            yield from self._facts(child)
        yield "end"

    def _attributes(self, element: Element) -> list[tuple[str, str]]:
        kept = ((name, value) for name, value in element.items() if _local(name) not in _CHANGED_BY_SAVING)
        return sorted((name, target) for name, value in kept if (target := self._target(name, value)))

    def _target(self, attribute: str, value: str) -> str:
        kind = "link" if "relationships}" in attribute else "dxfId" if attribute.endswith("DxfId") else attribute
        return self._targets[kind].get(value, value) if kind in self._targets else value


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _digest(facts: Iterator[object]) -> str:
    digest = hashlib.sha256()
    for fact in facts:
        digest.update(ascii(fact).encode())
    return digest.hexdigest()
