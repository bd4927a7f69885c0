"""The kinds of array that the code passes around, and the memory that they live in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Tensors = Mapping[str, NDArray[Any]]

_SCRATCH_BYTES = 8 * 2**20


def prefixed(owner: str, tensors: Tensors) -> dict[str, NDArray[Any]]:
    """A learner's or a feature's tensors, named as a bundle holds them."""
    return {f"{owner}.{name}": tensor for name, tensor in tensors.items()}


def with_prefix(tensors: Tensors, owner: str) -> Tensors:
    """The reverse of `prefixed`, among all of a bundle's."""
    prefix = f"{owner}."
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def has_fractions(values: Floats) -> bool:
    """Gaps aside. Taking the remainder would be ten times slower."""
    return bool((np.floor(values) < values).any())


def keep_freed_memory(size: int = _SCRATCH_BYTES) -> None:
    """Stops glibc from handing every scratch array back to the system, and faulting its pages in again.

    It keeps blocks up to the size of the largest that it has seen freed (mallopt(3)). This one is never touched.
    """
    np.empty(size, dtype=np.uint8)
