"""Says LET, SWITCH and `LOOKUP(2,1/(keys=key),values)` in terms that have twins."""

from pebbleflow.engine.scalar.operands import NeedsArrays
from pebbleflow.formula.tree import (
    AsArray,
    Call,
    Compound,
    Literal,
    Node,
    Omitted,
    Op,
    Operation,
    Ref,
    Variable,
    rewrite,
    walk,
)
from pebbleflow.functions.registry import all_functions

# Both LET and SWITCH repeat a part wherever it is used.
_MOST_NODES = 2000


def lowered(node: Compound) -> Node:
    match node:
        case Call("LET"):
            return _repeating(node, rewrite(node, _without_let))
        case Call("SWITCH", (subject, *rest)) if len(rest) > 1:
            cases = zip(rest[::2], rest[1::2], strict=False)
            pairs = [part for case, value in cases for part in (Operation(Op.EQUAL, (subject, case)), value)]
            return _repeating(node, Call("IFS", (*pairs, *([Literal(True), rest[-1]] if len(rest) % 2 else []))))
        case Call("LOOKUP", (Literal(2.0), Operation(Op.DIVIDE, (Literal(1.0), test)), Ref(ranged=True) as values)):
            match test:
                case Operation(Op.EQUAL, (Ref(ranged=True) as keys, key) | (key, Ref(ranged=True) as keys)):
                    backward = Omitted(), Literal(0.0), Literal(-1.0)
                    if keys.bottom.moves:
                        return Operation(Op.LAST_EQUAL, (AsArray(key), keys, values, *backward))
    return node


def _repeating(original: Call, result: Node) -> Node:
    if isinstance(result, Compound) and result.size > _MOST_NODES:
        raise NeedsArrays
    for name in {part.name for part in walk(original) if isinstance(part, Call)}:
        if name == "LAMBDA" or ((function := all_functions().get(name)) and function.volatile):
            raise NeedsArrays
    return result


def _without_let(node: Node) -> Node:
    if not isinstance(node, Call) or node.name != "LET":
        return node
    *bindings, result = node.arguments
    if not bindings or len(bindings) % 2 or not all(isinstance(name, Variable) for name in bindings[::2]):
        raise NeedsArrays
    for name, value in reversed(list(zip(bindings[::2], bindings[1::2], strict=True))):
        result = _replaced(result, name, value)
    return AsArray(result)


def _replaced(node: Node, name: Node, value: Node) -> Node:
    return rewrite(node, lambda part: value if part == name else part)
