"""Marking where a formula's tree needs the care of `decimals`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from tabserve.formulas.tree import Constant, Name, Node, Operation

_COMPARING = ("<", "<=", ">", ">=", "==", "!=", "in")
_CUTTING = ("round", "//", "%")
_CHOOSING = ("if", "min", "max", "abs", "negate")


def in_decimals(tree: Node, computed: Collection[str]) -> Node:
    """`computed` names the values of other formulas. The rest are as they were written, and compare exactly."""
    tree = _marked(tree, computed)
    return tree if _is_settled(tree) else Operation("settle", (tree,), tree.type)


def _marked(node: Node, computed: Collection[str]) -> Node:
    if not isinstance(node, Operation):
        return node
    if node.operator in ("+", "-"):
        return Operation("settle", tuple(_marked(term, computed) for term in _terms(node)), node.type)
    compares = node.operator in _COMPARING and not all(_is_given(operand, computed) for operand in node.operands)
    operands = tuple(_marked(operand, computed) for operand in node.operands)
    return replace(node, operands=operands, tolerant=compares or node.operator in _CUTTING)


def _terms(node: Node) -> list[Node]:
    if not isinstance(node, Operation) or node.operator not in ("+", "-"):
        return [node]
    left, right = node.operands
    return [*_terms(left), right if node.operator == "+" else Operation("negate", (right,), "number")]


def _is_given(node: Node, computed: Collection[str]) -> bool:
    if node.type in ("flag", "category") or isinstance(node, Constant):
        return True
    return isinstance(node, Name) and node.name not in computed


def _is_settled(node: Node) -> bool:
    if not isinstance(node, Operation) or node.type in ("flag", "category"):
        return True
    if node.operator in _CHOOSING:
        return all(map(_is_settled, node.operands))
    return node.operator in ("settle", *_CUTTING)
