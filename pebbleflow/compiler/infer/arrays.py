"""Which array formulas give as many rows as the data calls for, and which give one value whatever the data."""

from pebbleflow.compiler.infer.result import SizedTable, SizedTables, varying_table
from pebbleflow.compiler.parse.references import takes_one_value
from pebbleflow.formula.tree import ArrayLiteral, AsArray, Brackets, Call, Compound, Literal, Node, Op, Ref, uses
from pebbleflow.functions.operators import COMPARISONS
from pebbleflow.ir.program import Block
from pebbleflow.workbook.model import FormulaKind

# Functions whose results have as many rows as the data calls for.
ROW_MAKERS = frozenset({
    "FILTER", "UNIQUE", "SORT", "SORTBY", "SEQUENCE", "VSTACK", "HSTACK", "TOCOL", "DROP", "TAKE", "TRANSPOSE",
    "TEXTSPLIT", "SCAN", "MAP", "BYROW", "ANCHORARRAY", "CHOOSECOLS", "GROUPBY",
})  # fmt: skip
_PASS_ROWS_ON = ("ROW", Brackets, AsArray)
# These make one value of their ranges. Given several criteria or ranks, they give a value for each.
_REDUCING = frozenset({
    "SUM", "SUMPRODUCT", "PRODUCT", "COUNT", "COUNTA", "COUNTBLANK", "MIN", "MAX", "AVERAGE", "MEDIAN", "STDEV",
    "STDEV.S", "STDEV.P", "ROWS", "COLUMNS", "AND", "OR", "CONCAT", "TEXTJOIN", "SUMIF", "SUMIFS", "COUNTIF",
    "COUNTIFS", "AVERAGEIF", "AVERAGEIFS", "MINIFS", "MAXIFS", "LARGE", "SMALL", "MATCH", "XMATCH", "NPV",
})  # fmt: skip
_VALUE_BY_VALUE = frozenset({
    *COMPARISONS, Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE, Op.POWER, Op.JOIN, Op.NEGATE, Op.PERCENT, Brackets,
    "IF", "IFERROR", "IFNA", "NOT", "ROUND", "ROUNDUP", "ROUNDDOWN", "INT", "ABS", "SQRT", "TEXT",
})  # fmt: skip


def spills(table: SizedTable, *, surely: bool) -> bool:
    """Whether a dynamic array starts in the first row. Saved one row high, it may be any that can spill."""
    blocks = [column.runs[0].block for column in table.calculated if column.runs[0].top == table.first_row]
    arrays = [block for block in blocks if block and block.kind is FormulaKind.SPILL]
    if table.stored_rows > 1:
        return any(block.spreads and block.bottom > block.top for block in arrays)
    return any(_gives_rows(block.formula) if surely else not _gives_one_value(block.formula) for block in arrays)


def has_array_rows(tables: SizedTables, table: SizedTable) -> bool:
    blocks = [column.runs[0].block for column in table.calculated]
    is_all_formulas = not any(column.cells for column in table.typed)
    return is_all_formulas and any(block and grows_with_data(tables, table, block) for block in blocks)


def _gives_rows(node: Node) -> bool:
    if isinstance(node, Call) and node.name not in ("IF", "IFERROR", "IFNA", "LET", "ROUND", "EDATE", "EOMONTH"):
        return node.name in ROW_MAKERS
    return isinstance(node, Compound) and any(map(_gives_rows, node.arguments))


def grows_with_data(tables: SizedTables, table: SizedTable, block: Block) -> bool:
    """Whether a Ctrl+Shift+Enter formula gives a row for each row of data, and so can grow as a dynamic array does."""
    covers_table = block.top == table.first_row < block.bottom >= table.last_row
    if not (block.kind is FormulaKind.ARRAY and block.spreads and covers_table):
        return False
    tall = _tall_operands(block)
    return bool(tall) and all(isinstance(node, Ref) and _is_sample(tables, node, block) for node in tall)


def _tall_operands(block: Block) -> list[Node]:
    """The ranges and constants of several rows that it works through value by value. They set its height."""
    found, waiting = list[Node](), [block.formula]
    while waiting:
        match node := waiting.pop():
            case Ref() if node.top.at(block.top) != node.bottom.at(block.top):
                found.append(node)
            case ArrayLiteral(rows) if len(rows) > 1:
                found.append(node)
            case Compound(head, arguments):
                waiting += [
                    each
                    for index, each in enumerate(arguments)
                    if head in _PASS_ROWS_ON or takes_one_value(node, index)
                ]
    return found


def _is_sample(tables: SizedTables, ref: Ref, block: Block) -> bool:
    """Whether it is all the rows of a table whose length varies, and as many as the block's."""
    top, bottom = ref.top.at(block.top), ref.bottom.at(block.top)
    if not (table := varying_table(tables, ref.sheet)) or bottom - top != block.bottom - block.top:
        return False
    is_inside = table.spans(ref.left.at(block.left), ref.right.at(block.left))
    return is_inside and top == table.first_row and bottom in (table.sample_end, table.last_row)


def _gives_one_value(node: Node) -> bool:
    """Even when it is saved as a dynamic array. False where that is not certain."""
    # These can give an array of ranges, of which COUNTIF gives a count for each.
    if uses(node, ("INDIRECT", "OFFSET")):
        return False
    waiting = [node]
    while waiting:
        match node := waiting.pop():
            case Literal():
                pass
            case Ref() if node.top == node.bottom and node.left == node.right:
                pass
            case Compound(head, arguments) if head in _VALUE_BY_VALUE:
                waiting += arguments
            case Call(name, arguments) if name in _REDUCING:
                waiting += [each for index, each in enumerate(arguments) if takes_one_value(node, index)]
            case _:
                return False
    return True
