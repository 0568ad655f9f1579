"""Scalar kernels of the commonest operators and functions, for narrow recurrences.

Each handles plain values itself, and hands anything else to the array version, which it must equal to the last bit.
"""

from pebbleflow.engine.scalar import aggregates, branching, keyed, numbers, operators
from pebbleflow.engine.scalar.operands import Kernel
from pebbleflow.formula.tree import Head

KERNELS: dict[Head, Kernel] = {
    name: kernel
    for family in (aggregates, branching, keyed, numbers, operators)
    for name, kernel in family.KERNELS.items()
}
