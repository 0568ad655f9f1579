"""Ranks a workbook's labelled constants as inputs, and its labelled formulas as outputs.

Each piece of evidence adds to a score. Dependencies are counted between blocks, in one pass over the schedule.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from math import isclose, log1p
from typing import NamedTuple

from pebbleflow.formula.tree import Ref
from pebbleflow.inspection.labels import Label, Labels
from pebbleflow.inspection.model import StoredModel, cells_in, size_of
from pebbleflow.ir.dependencies import Region
from pebbleflow.ir.precedents import area_of, blocks_in_order, region_at
from pebbleflow.ir.program import Block
from pebbleflow.ir.validate import Cell
from pebbleflow.values import CellError

# A longer row or column is a table's data, and so is a formula that is filled further down.
_LONGEST_LIST = 24
_TALLEST_BLOCK = 3
_MOST_WEIGHED = 2_000
# A cell that scores this much less than the best one is left out.
_INPUT_SPREAD, _OUTPUT_SPREAD = 4.0, 2.5


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})s?(?![a-z])", re.IGNORECASE)


_INPUT_TITLE = _words("input|assumption|parameter|driver|setting|control|choice|scenario|model point")
_OUTPUT_TITLE = _words("output|result|summary|dashboard|kpi|key figure|valuation")
_WORKING_TITLE = _words("calculation|calc|working|constant|conversion|lookup|check|intermediate")
_RESULT_LABEL = _words("total|net|npv|irr|pv|profit|value|price|payment|premium|return|payback")
_CHECK_LABEL = _words("check|tie.out|test")


class Candidate(NamedTuple):
    cell: Cell
    label: Label
    score: float


class Ranking:
    def __init__(self, model: StoredModel) -> None:
        self._model, self._labels = model, Labels(model)
        self._blocks = blocks_in_order(model.program)
        self._reads = {block: model.graph.read_by(block, area_of(block)) for block in self._blocks}
        self._readers: dict[Region, list[Block]] = defaultdict(list)
        for block, regions in self._reads.items():
            for region in regions:
                self._readers[region].append(block)
        self._constants = sorted(self._labelled_constants(), key=lambda one: -one.score)[:_MOST_WEIGHED]
        # For each block: a bit for each constant that it depends on, and the longest chain of blocks that leads to it.
        self._reached: dict[Block, int] = {}
        self._depth: dict[Block, int] = {}
        self._follow_dependencies()

    def outputs(self) -> list[Candidate]:
        """Best first. Of a cell and those that only show it again, and of a row of copies, there is one each."""
        found = [(block, one) for block in self._blocks if (one := self._labelled_formula(block))]
        most = max((self._reached[block].bit_count() for block, _ in found), default=0)
        deepest, read = max((self._depth[block] for block, _ in found), default=1), self._read_blocks()
        best: dict[Block, Candidate] = {}
        for block, one in found:
            origin = self._origin(block)
            score = one.score + 2 * (origin not in read) + self._depth[origin] / deepest
            score += 4 * self._reached[block].bit_count() / max(most, 1)
            if origin not in best or score > best[origin].score:
                best[origin] = one._replace(score=score)
        return _best_of(list(best.values()), _OUTPUT_SPREAD)

    def inputs(self, outputs: list[Cell]) -> list[Candidate]:
        """The constants that these outputs depend on, best first."""
        needed = self._model.graph.precedents(region_at(*cell) for cell in outputs)
        dependents, read = Counter[int](), set[Cell]()
        for block in self._blocks:
            if part := needed.extent(block):
                dependents[self._reached[block]] += size_of(part)
                read.update(cell for region in self._model.graph.read_by(block, part) for cell in _listed(region))
        weights = {
            one: log1p(sum(count for reached, count in dependents.items() if reached >> bit & 1))
            for bit, one in enumerate(self._constants)
            if one.cell in read
        }
        most = max(weights.values(), default=0) or 1
        return _best_of([one._replace(score=one.score + 3 * w / most) for one, w in weights.items()], _INPUT_SPREAD)

    def _labelled_constants(self) -> Iterator[Candidate]:
        sheets = self._model.program.sheets
        listed = dict.fromkeys(cell for region in self._readers for cell in _listed(region))
        for cell in listed:
            value, is_read_alone = sheets[cell[0]].constants.get(cell[1:]), region_at(*cell) in self._readers
            if isinstance(value, CellError | None) or not (label := self._label(cell)):
                continue
            # Text is a choice, such as a product's type, only if a formula does more than show it.
            readers = self._readers.get(region_at(*cell), ())
            if isinstance(value, str) and (label.in_series or all(map(_only_shows, readers))):
                continue
            score = self._evidence(cell, label, _INPUT_TITLE) + 1.5 * is_read_alone - isinstance(value, str)
            yield Candidate(cell, label, score)

    def _labelled_formula(self, block: Block) -> Candidate | None:
        if block.spreads or block.bottom - block.top >= _TALLEST_BLOCK or not self._reads[self._origin(block)]:
            return None
        if _only_shows(self._origin(block)):
            return None
        # Where each period builds on the one before, the last is the result.
        is_recurrence = self._model.schedule.stage_of[block] is not block
        cell = (block.sheet, block.bottom, block.right if is_recurrence else block.left)
        value, saved = self._model.calculated[cell[0]].get(cell[1:]), self._model.saved(cell)
        if isinstance(value, CellError | None) or not (label := self._label(cell)) or _CHECK_LABEL.search(label.text):
            return None
        is_number = type(value) is float
        score = self._evidence(cell, label, _OUTPUT_TITLE) + bool(_RESULT_LABEL.search(label.text))
        differs = type(value) is float and type(saved) is float and not isclose(value, saved, abs_tol=1e-6)
        return Candidate(cell, label, score - 2 * (not is_number) - (value in (0, "")) - differs)

    def _label(self, cell: Cell) -> Label | None:
        name = self._model.defined_names.get(region_at(*cell))
        return self._labels.of_cell(cell) or (Label(name) if name else None)

    def _evidence(self, cell: Cell, label: Label, title: re.Pattern[str]) -> float:
        """What the workbook's author says of the cell, by its name and its place."""
        sheet = self._model.workbook.sheets[cell[0]]
        kinds = (_INPUT_TITLE, _OUTPUT_TITLE, _WORKING_TITLE)
        titles = (text for text in self._labels.titles(cell) if len(text.split()) <= 5)
        said = next(filter(None, ([kind for kind in kinds if kind.search(text)] for text in titles)), [])
        section = 0 if not said else 3 if title in said and _WORKING_TITLE not in said else -1
        is_named, is_hidden = region_at(*cell) in self._model.defined_names, sheet.hidden or cell[1] in sheet.hidden_rows
        return section + 1.5 * is_named - 1.5 * label.in_series - 3 * is_hidden

    def _follow_dependencies(self) -> None:
        bits = {one.cell: 1 << bit for bit, one in enumerate(self._constants)}
        own = {region: sum(bits.get(cell, 0) for cell in _listed(region)) for region in self._readers}
        self._within = {region: self._model.schedule.index.within(region) for region in self._readers}
        stages = defaultdict(list)
        for block in self._blocks:
            stages[id(self._model.schedule.stage_of[block])].append(block)
        for blocks in stages.values():
            reached = depth = 0
            for region in {region for block in blocks for region in self._reads[block]}:
                reached |= own[region]
                for source in self._within[region]:
                    reached, depth = reached | self._reached.get(source, 0), max(depth, self._depth.get(source, 0))
            self._reached |= dict.fromkeys(blocks, reached)
            self._depth |= dict.fromkeys(blocks, depth + 1)

    def _read_blocks(self) -> set[Block]:
        """Those that a figure is calculated from. To be shown again, checked or put in a sentence does not count."""
        return {
            self._origin(source)
            for block in self._blocks
            if not _only_shows(block) and type(self._model.value((block.sheet, block.top, block.left))) is float
            for region in self._reads[block]
            for source in self._within[region]
            if source is not block
        }

    def _origin(self, block: Block) -> Block:
        """The block that calculates what this one only shows again."""
        while _only_shows(block) and (sources := self._within[self._reads[block][0]]):
            if len(sources) > 1 or self._depth[sources[0]] >= self._depth[block]:
                break
            block = sources[0]
        return block


def _only_shows(block: Block) -> bool:
    return isinstance(block.formula, Ref)


def _listed(region: Region) -> list[Cell]:
    """Its cells, if it is one cell or a short list."""
    is_line = region.top == region.bottom or region.left == region.right
    return cells_in(region) if is_line and size_of(region) <= _LONGEST_LIST else []


def _best_of(candidates: list[Candidate], spread: float) -> list[Candidate]:
    """Of the values that share a row's label, only the best one stays."""
    ranked = sorted(candidates, key=lambda one: (-round(one.score, 1), one.cell))
    by_label: dict[tuple[int, ...], Candidate] = {}
    for one in ranked:
        if one.score >= ranked[0].score - spread:
            by_label.setdefault(one.cell[:2] if one.label.in_series else one.cell, one)
    return list(by_label.values())
