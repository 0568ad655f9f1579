"""The formulas that give one value whatever the data, even when saved as dynamic arrays."""

from pebbleflow.compiler.parse.references import takes_one_value
from pebbleflow.formula.tree import Brackets, Call, Compound, Literal, Node, Op, Ref, uses
from pebbleflow.functions.operators import COMPARISONS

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


def gives_one_value(node: Node) -> bool:
    """False where that is not certain."""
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
