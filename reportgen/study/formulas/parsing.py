"""Text into Nodes. Python's parser reads it, and only what the language lists is taken from its tree."""

from __future__ import annotations

import ast
import math
import re
import warnings
from functools import lru_cache
from itertools import pairwise

from reportgen.errors import suggest
from reportgen.study.formulas.language import FUNCTIONS, FormulaError, Node

MAX_LENGTH = 2000
MAX_DEPTH = 100
MAX_PARTS = 1000
_OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.And: "and", ast.Or: "or"},
}
_QUOTE_NAMES = 'A name with spaces or signs goes in col, as in col("Length of stay").'
_INSTEAD: dict[type, str] = {
    ast.BitXor: "For a power, write **.",
    ast.BitAnd: 'Write "and".',
    ast.BitOr: 'Write "or".',
    ast.Invert: 'Write "not".',
    ast.IfExp: "Write where(condition, a, b).",
    ast.Attribute: 'A name with a dot goes in col, as in col("a.b").',
    ast.Subscript: _QUOTE_NAMES,
    **dict.fromkeys((ast.Is, ast.IsNot), "Write ==, or missing(x)."),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), 'A list goes after "in", or in cut. The decimal mark is a point.'),
}


@lru_cache(maxsize=4096)
def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise _too_large(f"{MAX_LENGTH:,} characters")
    if not text.strip():
        raise FormulaError((0, 0), 'the formula is empty. Write one, such as "weight / 1000".')
    return _Parser(re.sub(r"\s", " ", text)).formula()


def _too_large(limit: str) -> FormulaError:
    return FormulaError((0, 1), f"the formula is over the limit of {limit}. Split it into several columns.")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text.lstrip()
        self.indent = len(text) - len(self.text)

    def formula(self) -> Node:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self.text, mode="eval").body
        except (RecursionError, MemoryError):
            raise _too_large(f"{MAX_DEPTH} levels") from None
        except (SyntaxError, ValueError) as error:
            raise self._unreadable(error) from None
        node = self._node(tree, 1)
        if (comment := self.text.find("#", node.span[1] - self.indent)) >= 0:
            raise FormulaError((self.indent + comment,) * 2, "a comment cannot stand inside a formula. Move it out.")
        return node

    def _unreadable(self, error: Exception) -> FormulaError:
        if "too many nested" in str(error):
            return _too_large(f"{MAX_DEPTH} levels")
        at = self.indent + (getattr(error, "offset", 0) or len(self.text) + 1) - 1
        if re.search("[“”‘’]", self.text):
            fix = "Use straight quotes."
        elif self.text.count("(") != self.text.count(")") or self.text.count("[") != self.text.count("]"):
            fix = "Its brackets do not pair up."
        elif re.search(r"(?<![=!<>])=(?!=)", self.text):
            fix = "To compare, write ==, <= or >=."
        elif re.search(r"\b(?:AND|OR|NOT|IN)\b|&&|\|\|", self.text):
            fix = 'Write "and", "or", "not" and "in", in lower case.'
        elif re.search(r"(?<![\w\"'/-])\d+([-/])\d+\1\d+", self.text):
            fix = 'A date goes in quotes, as in date("2020-01-31").'
        else:
            fix = f"Look for a missing operator or value. {_QUOTE_NAMES}"
        return FormulaError((at, at + 1), f"the formula cannot be read here. {fix}")

    def _span(self, tree: ast.expr) -> tuple[int, int]:
        """Python counts bytes."""
        encoded = self.text.encode()
        start, end = (self.indent + len(encoded[:offset].decode()) for offset in (tree.col_offset, tree.end_col_offset))
        return start, end

    def _node(self, tree: ast.expr, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise _too_large(f"{MAX_DEPTH} levels")
        node = self._converted(tree, self._span(tree), depth + 1)
        if node.size > MAX_PARTS:
            raise _too_large(f"{MAX_PARTS:,} parts")
        return node

    def _converted(self, tree: ast.expr, span: tuple[int, int], depth: int) -> Node:
        match tree:
            case ast.Constant(value=value):
                return _literal(value, span)
            case ast.Name(id="true" | "false" as word):
                return _literal(word == "true", span)
            case ast.Name():  # as typed: Python would respell µ
                return Node("column", value=self.text[span[0] - self.indent : span[1] - self.indent], span=span)
            case ast.UnaryOp(op=ast.Not()):
                return Node("not", (self._node(tree.operand, depth),), span=span)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                sign, operand = -1.0 if isinstance(tree.op, ast.USub) else 1.0, self._node(tree.operand, depth)
                if operand.op == "number":
                    return _literal(sign * float(operand.value or 0), span)
                return Node("*", (_literal(sign, span), operand), span=span)
            case ast.BinOp() if type(tree.op) in _OPERATORS:
                sides = self._node(tree.left, depth), self._node(tree.right, depth)
                return Node(_OPERATORS[type(tree.op)], sides, span=span)
            case ast.BoolOp():
                return Node(_OPERATORS[type(tree.op)], tuple(self._node(v, depth) for v in tree.values), span=span)
            case ast.Compare():
                return self._comparison(tree, span, depth)
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, tree, span, depth)
            case ast.Call():
                raise _refused(span, type(None))
        raise _refused(span, type(getattr(tree, "op", tree)))

    def _comparison(self, tree: ast.Compare, span: tuple[int, int], depth: int) -> Node:
        """18 <= age < 65 is two comparisons."""
        left, tests = self._node(tree.left, depth), []
        for operator, comparator in zip(tree.ops, tree.comparators, strict=True):
            if isinstance(operator, ast.In | ast.NotIn):
                right = self._list(comparator, depth)
                test = Node("or", tuple(Node("==", (left, item), span=item.span) for item in right.args), span=span)
                tests.append(test if isinstance(operator, ast.In) else Node("not", (test,), span=span))
            elif type(operator) in _OPERATORS:
                right = self._node(comparator, depth)
                tests.append(Node(_OPERATORS[type(operator)], (left, right), span=span))
            else:
                raise _refused(span, type(operator))
            left = right
        return tests[0] if len(tests) == 1 else Node("and", tuple(tests), span=span)

    def _list(self, tree: ast.expr, depth: int) -> Node:
        if not isinstance(tree, ast.List | ast.Tuple | ast.Set) or not tree.elts:
            raise FormulaError(self._span(tree), "a list of values is needed here, such as [1, 2].")
        return Node("list", tuple(self._node(item, depth) for item in tree.elts), span=self._span(tree))

    def _call(self, name: str, tree: ast.Call, span: tuple[int, int], depth: int) -> Node:
        if (function := FUNCTIONS.get(name)) is None:
            raise FormulaError(self._span(tree.func), f'there is no function "{name}". {suggest(name, FUNCTIONS)}')
        given, most = len(tree.args), len(function.takes)
        miscounted = given < most - function.optional or (given > most and not function.repeats)
        if tree.keywords or miscounted or (name, given) == ("date", 2):
            raise FormulaError(span, f"{name} does not take these arguments. Write, for example, {function.example}.")
        listed = [i for i, takes in enumerate(function.takes) if takes == "list"]
        args = tuple((self._list if i in listed else self._node)(arg, depth) for i, arg in enumerate(tree.args))
        if name == "col":
            if args[0].op != "text":
                raise FormulaError(args[0].span, f"col takes a name in quotes, as in {function.example}.")
            return Node("column", value=args[0].value, span=span)
        if name == "cut":
            _check_cut(*args[1:])
        if name == "round" and given == 2 and not (args[1].op == "number" and args[1].value in range(-15, 16)):
            raise FormulaError(args[1].span, f"round takes a whole number of decimals, as in {function.example}.")
        return Node(name, args, span=span)


def _literal(value: object, span: tuple[int, int]) -> Node:
    if value is None:
        return Node("nothing", span=span)
    if isinstance(value, str):
        return Node("text", value=value, span=span)
    if not isinstance(value, int | float):
        raise _refused(span, type(value))
    if not math.isfinite(number := float(str(value + 0))):
        raise FormulaError(span, "this number is too large. Write a smaller one.")
    return Node("truth" if isinstance(value, bool) else "number", value=number, span=span)


def _check_cut(limits: Node, names: Node | None = None) -> None:
    numbers = [float(item.value or 0) for item in limits.args if item.op == "number"]
    if len(numbers) < len(limits.args) or any(low >= high for low, high in pairwise(numbers)):
        raise FormulaError(limits.span, "cut takes numbers that rise, as in cut(age, [40, 65]).")
    if names and len({item.value for item in names.args if item.op == "text"}) != len(names.args):
        raise FormulaError(names.span, "the groups need different names, each in quotes.")
    if names and len(names.args) != len(numbers) + 1:
        raise FormulaError(names.span, f"these limits make {len(numbers) + 1} groups. Give a name for each.")


def _refused(span: tuple[int, int], part: type) -> FormulaError:
    fix = _INSTEAD.get(part, 'Use columns, numbers, text, arithmetic, comparisons, "and", "or", "not" and functions.')
    return FormulaError(span, f"a formula cannot hold this. {fix}")
