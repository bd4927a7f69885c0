"""From Python's syntax tree to a formula's, with every name and type checked."""

from __future__ import annotations

import ast
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from tabserve.common.errors import listing, shorten
from tabserve.common.names import did_you_mean
from tabserve.fields.categories import CategoryIndex
from tabserve.fields.cells import CellReader, Refused
from tabserve.fields.field import OTHER, Field, Level
from tabserve.formulas.source import MAX_DEPTH, TOO_DEEP, Source
from tabserve.formulas.tree import WITH_CODES, Constant, Name, Node, Operation, Type

_MOST_STEPS = 10_000  # `a < b < c` holds b twice, so a short text can make a large tree
_MOST_DECIMALS = 12
_ARITHMETIC: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
}
_COMPARISONS: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_DATE_ARITHMETIC: dict[tuple[Type, str, Type], Type] = {
    ("date", "-", "date"): "number",
    ("date", "-", "number"): "date",
    ("date", "+", "number"): "date",
    ("number", "+", "date"): "date",
}
_USAGE = {
    "min": "min(a, b, ...)",
    "max": "max(a, b, ...)",
    "abs": "abs(x)",
    "round": f"round(x) or round(x, 2), with a fixed count of at most {_MOST_DECIMALS} decimals",
    "log": "log(x)",
    "exp": "exp(x)",
    "sqrt": "sqrt(x)",
    "missing": "missing(x)",
}
_INSTEAD: dict[type, str] = {
    ast.BitXor: "'**' for a power",
    ast.BitAnd: "'and'",
    ast.BitOr: "'or'",
    ast.Invert: "'not'",
}
_NOUNS: dict[Type, str] = {"number": "a number", "flag": "true or false", "date": "a date", "category": "a category"}


class Checker:
    def __init__(self, source: Source, fields: Sequence[Field], barred: Mapping[str, str], reads_codes: bool) -> None:
        self._source = source
        self._known = fields
        self.read: dict[str, Field] = {}
        """By name, the fields that have been met."""
        self._barred = barred
        self._reads_codes = reads_codes
        self._depth = 0
        self._steps = 0

    def check(self, syntax: ast.expr) -> Node:
        self._depth += 1
        self._steps += 1
        if self._depth > MAX_DEPTH or self._steps > _MOST_STEPS:
            raise self._source.error(TOO_DEEP, syntax)
        node = self._node(syntax)
        self._depth -= 1
        return node

    def _node(self, syntax: ast.expr) -> Node:
        match syntax:
            case ast.Constant(value=bool(is_true)):
                return Constant(float(is_true), "flag")
            case ast.Constant(value=int(number) | float(number)):
                if number > sys.float_info.max:
                    raise self._source.error("This number is too large.", syntax)
                return Constant(float(number), "number")
            case ast.Constant(value=str(text)):
                return Constant(0.0, "category", (Level(code=text, label=text),))
            case ast.Name():
                return self._name(syntax)
            case ast.Attribute(value=ast.Name(id=owner)) if self._has_attributes(owner):
                return self._name(syntax)
            case ast.UnaryOp(op=ast.Not()):
                return Operation("not", (self._flag(syntax.operand),), "flag")
            case ast.UnaryOp(op=ast.UAdd()):
                return self._number(syntax.operand)
            case ast.UnaryOp(op=ast.USub()):
                return _negated(self._number(syntax.operand))
            case ast.BinOp(op=operator) if type(operator) in _ARITHMETIC:
                return self._arithmetic(syntax)
            case ast.BinOp(op=operator) | ast.UnaryOp(op=operator) if type(operator) in _INSTEAD:
                raise self._source.error(f"Write {_INSTEAD[type(operator)]}.", syntax)
            case ast.BoolOp():
                word = "and" if isinstance(syntax.op, ast.And) else "or"
                return Operation(word, tuple(map(self._flag, syntax.values)), "flag")
            case ast.Compare():
                return self._chain(syntax)
            case ast.IfExp():
                condition = self._flag(syntax.test)
                parts = [syntax.body, syntax.orelse]
                branches, kind = self._alike([self.check(part) for part in parts], parts)
                levels = {level.label: level for branch in branches for level in branch.levels}
                return Operation("if", (condition, *branches), kind, tuple(levels.values()))
            case ast.Call(func=ast.Name(id=function)):
                return self._call(function, syntax)
            case ast.Tuple():
                raise self._source.error("A formula has one value. Write numbers as 1000.5, without commas.", syntax)
        raise self._source.error("A formula cannot hold this.", syntax)

    def _name(self, syntax: ast.Name | ast.Attribute) -> Node:
        spelling = self._source.spelling(syntax).strip("`")
        field = self._field(spelling)
        name = field.name if field else spelling
        if what := self._barred.get(name, "protected" if field and field.role == "protected" else None):
            raise self._source.error(f"'{name}' is {what}, so a formula cannot read it.", syntax)
        if field is None and name in ("true", "false"):
            return Constant(float(name == "true"), "flag")
        if field is None:
            offered = [each.name for each in self._known if each.role != "protected" and each.name not in self._barred]
            hint = did_you_mean(name, offered) or f" The names are {listing(offered)}."
            raise self._source.error(f"'{shorten(name)}' is not a field.{hint}", syntax)
        if field.type == "text":
            raise self._source.error(f"'{name}' is free text, so a formula cannot read it.", syntax)
        self.read[name] = field
        if field.type == "category":
            pooled = (Level(code=OTHER, label=OTHER),) if field.open else ()
            return Name(name, "category", field.categories + pooled)
        return Name(name, "number" if field.type == "integer" else field.type)

    def _field(self, spelling: str) -> Field | None:
        """Searched for, since an index for each of a policy's thousands of formulas would cost more."""
        by_name = (field for field in self._known if field.name == spelling)
        by_column = (field for field in self._known if field.column == spelling)
        return next(by_name, None) or next(by_column, None)

    def _has_attributes(self, owner: str) -> bool:
        spellings = [spelling for field in self._known for spelling in (field.name, field.column)]
        return any(name.startswith(f"{owner}.") for name in (*spellings, *self._barred))

    def _number(self, syntax: ast.expr) -> Node:
        return self._expect(self.check(syntax), "number", syntax)

    def _flag(self, syntax: ast.expr) -> Node:
        return self._expect(self.check(syntax), "flag", syntax)

    def _expect(self, node: Node, wanted: Type, syntax: ast.expr) -> Node:
        if node.type == wanted or (node.type, wanted) == ("flag", "number"):
            return node
        if wanted == "date" and _is_text(node):
            return self._date(node.levels[0].code, syntax)
        spelling = shorten(self._source.spelling(syntax))
        raise self._source.error(f"{spelling} is {_NOUNS[node.type]}, but this must be {_NOUNS[wanted]}.", syntax)

    def _date(self, text: str, syntax: ast.expr) -> Constant:
        try:
            days, _ = CellReader(Field(name="date", column="date", type="date", has_time=True)).read(text)
        except Refused:
            raise self._source.error("Write a date as '2024-01-31'.", syntax) from None
        return Constant(days, "date")

    def _alike(self, nodes: Sequence[Node], parts: Sequence[ast.expr]) -> tuple[tuple[Node, ...], Type]:
        """Values that must be of one type, and that type."""
        types = [node.type for node in nodes]
        kind: Type = types[0]
        if "date" in types:
            kind = "date"
        elif kind == "flag" and "number" in types:
            kind = "number"
        return tuple(self._expect(node, kind, part) for node, part in zip(nodes, parts, strict=True)), kind

    def _arithmetic(self, syntax: ast.BinOp) -> Node:
        operator = _ARITHMETIC[type(syntax.op)]
        left, right = self.check(syntax.left), self.check(syntax.right)
        if operator == "-" and left.type == "date" and _is_text(right):
            right = self._expect(right, "date", syntax.right)
        if operator == "-" and right.type == "date" and _is_text(left):
            left = self._expect(left, "date", syntax.left)
        if kind := _DATE_ARITHMETIC.get((left.type, operator, right.type)):
            return Operation(operator, (left, right), kind)
        operands = self._expect(left, "number", syntax.left), self._expect(right, "number", syntax.right)
        return Operation(operator, operands, "number")

    def _chain(self, syntax: ast.Compare) -> Node:
        pairs = zip(syntax.ops, pairwise([syntax.left, *syntax.comparators]), strict=True)
        links = tuple(self._comparison(operator, left, right) for operator, (left, right) in pairs)
        return links[0] if len(links) == 1 else Operation("and", links, "flag")

    def _comparison(self, operator: ast.cmpop, left: ast.expr, right: ast.expr) -> Node:
        if isinstance(operator, ast.Is | ast.IsNot):
            raise self._source.error("Compare with '==', and ask for a gap with missing(x).", right)
        if isinstance(operator, ast.In | ast.NotIn):
            if not isinstance(right, ast.Tuple | ast.List | ast.Set) or not right.elts:
                raise self._source.error("After 'in' comes a list, such as ['north', 'east'] or [1, 2].", right)
            return self._among(self.check(left), right.elts, negated=isinstance(operator, ast.NotIn))
        symbol = _COMPARISONS[type(operator)]
        nodes = [self.check(left), self.check(right)]
        for subject, option, other in zip(nodes, nodes[::-1], (right, left), strict=True):
            is_level = subject.type == "category" and not _is_text(subject) and isinstance(other, ast.Constant)
            if symbol in ("==", "!=") and (is_level or self._is_code(option, subject)):
                return self._among(subject, [other], negated=symbol == "!=")
        operands, kind = self._alike(nodes, [left, right])
        if kind == "category":
            raise self._source.error("Compare a category with its names in quotes, by '==', '!=' or 'in'.", left)
        return Operation(symbol, operands, "flag")

    def _among(self, subject: Node, listed: Sequence[ast.expr], *, negated: bool) -> Node:
        index = CategoryIndex(subject.levels)
        options = [self._option(subject, index, part) for part in listed]
        if isinstance(subject, Name) and any(self._is_code(option, subject) for option in options):
            if not self._reads_codes:
                message = f"A special code is a gap to this formula: ask with missing({subject.name})."
                raise self._source.error(message, listed[0])
            subject = replace(subject, name=subject.name + WITH_CODES)
        test = Operation("in", (subject, *options), "flag")
        return Operation("not", (test,), "flag") if negated else test

    def _is_code(self, option: Node, subject: Node) -> bool:
        if not isinstance(subject, Name) or not isinstance(option, Constant):
            return False
        return option.value in self.read[subject.name].special_values

    def _option(self, subject: Node, index: CategoryIndex, syntax: ast.expr) -> Node:
        option = self.check(syntax)
        if not isinstance(option, Constant):
            raise self._source.error("A list holds only fixed values. A category's name goes in quotes.", syntax)
        if subject.type != "category":
            return self._expect(option, "date" if subject.type == "date" else "number", syntax)
        text = option.levels[0].code if option.levels else self._source.spelling(syntax)
        position = index.find(text)
        if position is None:
            labels = [level.label for level in subject.levels]
            hint = did_you_mean(text, labels) or f" They are {listing(labels)}."
            raise self._source.error(f"'{shorten(text)}' is not one of the categories.{hint}", syntax)
        return Constant(float(position), "category", subject.levels)

    def _call(self, function: str, syntax: ast.Call) -> Node:
        if function not in _USAGE:
            hint = did_you_mean(function, _USAGE) or f" The functions are {listing(list(_USAGE))}."
            raise self._source.error(f"'{shorten(function)}' is not a function.{hint}", syntax.func)
        match function, syntax.args, syntax.keywords:
            case "min" | "max", [_, _, *_], []:
                operands, kind = self._alike([self.check(part) for part in syntax.args], syntax.args)
                if kind != "category":
                    return Operation(function, operands, kind)
            case "missing", [value], []:
                return Operation(function, (self.check(value),), "flag")
            case "abs" | "log" | "exp" | "sqrt", [value], []:
                return Operation(function, (self._number(value),), "number")
            case "round", [value, *rest], [] if len(rest) <= 1:
                decimals = self._number(rest[0]) if rest else Constant(0.0, "number")
                if isinstance(decimals, Constant) and decimals.value in range(-_MOST_DECIMALS, _MOST_DECIMALS + 1):
                    return Operation(function, (self._number(value), decimals), "number")
        raise self._source.error(f"Write {_USAGE[function]}.", syntax)


def _is_text(node: Node) -> bool:
    return isinstance(node, Constant) and node.type == "category"


def _negated(node: Node) -> Node:
    if isinstance(node, Constant):
        return replace(node, value=-node.value, type="number")
    return Operation("negate", (node,), "number")
