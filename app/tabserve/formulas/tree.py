"""A checked formula, as a tree that can be run or translated."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tabserve.fields.field import Level

WITH_CODES = " with its codes"
"""Ends the name under which a field is read where it is compared with a special code. Elsewhere a code is a gap."""

Type = Literal["number", "flag", "date", "category"]


@dataclass(frozen=True, slots=True)
class Constant:
    value: float
    """An inner value: a flag is 0 or 1, a date its days since 1970, and a category its position in `levels`."""
    type: Type
    levels: tuple[Level, ...] = ()


@dataclass(frozen=True, slots=True)
class Name:
    """A field's value. The levels of an open category end with the pooled one."""

    name: str
    type: Type
    levels: tuple[Level, ...] = ()


@dataclass(frozen=True, slots=True)
class Operation:
    """An operator or a function. Among numbers, a flag counts as 0 or 1.

    | `operator`                       | `operands`                                                      |
    |----------------------------------|-----------------------------------------------------------------|
    | `+ - * / // % **`                | Two. A date less a date is days, and a date takes days          |
    | `settle`                         | One or more terms, added up by `decimals.settle`                |
    | `negate abs log exp sqrt`        | One                                                             |
    | `min max`                        | Two or more                                                     |
    | `round`                          | A number, and a `Constant` count of decimals                    |
    | `< <= > >= == !=`                | Two numbers or two dates                                        |
    | `in`                             | A value, then `Constant`s of its type. Only this reads a level  |
    | `and or`                         | Two or more flags, in SQL's logic of three values               |
    | `not`, `missing`                 | One                                                             |
    | `if`                             | The condition, the value if it holds, and the value if it fails |
    """

    operator: str
    operands: tuple[Node, ...]
    type: Type
    levels: tuple[Level, ...] = ()
    tolerant: bool = False
    """Whether a comparison, `in`, `round`, `//` or `%` allows for `decimals.TOLERANCE`."""


Node = Constant | Name | Operation


def leaves(node: Node) -> Iterator[Constant | Name]:
    if isinstance(node, Operation):
        for operand in node.operands:
            yield from leaves(operand)
    else:
        yield node


def names_in(node: Node) -> Iterator[str]:
    return (leaf.name for leaf in leaves(node) if isinstance(leaf, Name))
