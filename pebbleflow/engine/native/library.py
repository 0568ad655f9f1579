"""The C library's mathematics, which native code calls a lane at a time."""

import math
from functools import cache

import numpy as np


@cache
def matches_numpy(name: str) -> bool:
    """On some processors numpy has code of its own for a function, with other last digits."""
    numbers = np.geomspace(1e-3, 500, 4096)
    return getattr(np, name)(numbers).tolist() == list(map(getattr(math, name), numbers.tolist()))
