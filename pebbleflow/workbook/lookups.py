"""The workbook-wide lists into which cells point: strings, styles and metadata."""

from dataclasses import dataclass
from typing import NamedTuple

from pebbleflow.values import CellError
from pebbleflow.workbook.formats import BUILT_IN_FORMATS, LOCAL_FORMATS
from pebbleflow.workbook.parts import Link, Package, is_on, parts_of_kind, rich_text, unescaped


class Style(NamedTuple):
    number_format: str = "General"
    bold: bool = False


@dataclass(frozen=True)
class Lookups:
    """The keys of the last three are a cell's `s`, `cm` and `vm` attributes, as the file spells them."""

    strings: list[str]
    styles: dict[str, Style]
    dynamic_arrays: set[str]
    newer_errors: dict[str, CellError]


def read_lookups(package: Package, links: dict[str, Link]) -> Lookups:
    def first(kind: str) -> str | None:
        return next(filter(package.has, parts_of_kind(links, kind)), None)

    strings, styles, metadata = first("sharedStrings"), first("styles"), first("sheetMetadata")
    values, structures = first("rdRichValue"), first("rdRichValueStructure")
    return Lookups(
        _strings(package, strings) if strings else [],
        read_styles(package, styles) if styles else {},
        set(_metadata(package, metadata, "cellMetadata", "XLDAPR")) if metadata else set(),
        _newer_errors(package, metadata, values, structures) if metadata and values and structures else {},
    )


def _strings(package: Package, part: str) -> list[str]:
    growing = package.growing_tree(part)
    return [rich_text(item) for root, done in growing for item in package.take_finished(root, done)]


def read_styles(package: Package, part: str) -> dict[str, Style]:
    root = package.tree(part)
    codes = BUILT_IN_FORMATS | LOCAL_FORMATS
    for custom in root.iterfind("{*}numFmts/{*}numFmt"):
        code = unescaped(custom.get("formatCode", ""))
        codes[int(custom.attrib["numFmtId"])] = "General" if code.lower() in ("general", "") else code
    bold_fonts = {
        index
        for index, font in enumerate(root.iterfind("{*}fonts/*"))
        if any(is_on(mark, "val", "1") for mark in font.iterfind(".//{*}b"))
    }
    return {
        str(index): Style(
            codes.get(int(style.get("numFmtId", 0)), "General"), int(style.get("fontId", 0)) in bold_fonts
        )
        for index, style in enumerate(root.iterfind("{*}cellXfs/*"))
    }


def _metadata(package: Package, part: str, section: str, kind: str) -> dict[str, int]:
    """For each entry of a section that has a record of this kind, the index of that record's details."""
    root = package.tree(part)
    kinds = {str(n): each.get("name") for n, each in enumerate(root.iterfind("{*}metadataTypes/*"), 1)}
    return {
        str(number): int(record.attrib["v"])
        for number, entry in enumerate(root.iterfind(f"{{*}}{section}/*"), 1)
        for record in entry
        if kinds.get(record.get("t", "")) == kind
    }


def _newer_errors(package: Package, metadata: str, values: str, structures: str) -> dict[str, CellError]:
    """Excel saves #SPILL!, #CALC! and their like as #VALUE!, with the real error in a "rich value"."""
    structure_keys = [[key.get("n") for key in structure] for structure in package.tree(structures)]
    by_type = {str(error.value - 1): error for error in CellError}
    errors = []
    for value in package.tree(values).iterfind("{*}rv"):
        fields = dict(zip(structure_keys[int(value.attrib["s"])], value.iterfind("{*}v"), strict=False))
        errors.append(by_type.get(fields["errorType"].text or "") if "errorType" in fields else None)
    details = package.tree(metadata).findall("{*}futureMetadata[@name='XLRICHVALUE']//{*}rvb")
    return {
        number: error
        for number, index in _metadata(package, metadata, "valueMetadata", "XLRICHVALUE").items()
        if (error := errors[int(details[index].attrib["i"])])
    }
