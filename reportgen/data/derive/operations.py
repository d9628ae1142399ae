"""What formulas do on a row. A missing value goes through each as it does in pandas' nullable types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise

import numpy as np

from reportgen.data.columns.levels import Level, find_level
from reportgen.data.derive import dates
from reportgen.data.derive.values import Values
from reportgen.data.spelling import folded, shown, tidy
from reportgen.stats.arrays import Array
from reportgen.study.dates import typed_date
from reportgen.study.formulas.language import COMPARISONS, FormulaError, Node

DAYS_A_YEAR = 365.25
_NUMERIC: dict[str, Callable[..., Array]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "//": np.floor_divide, "%": np.mod},
    **{"**": np.power, "log": np.log, "log10": np.log10, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs},
}
_COMPARE = dict(
    zip(COMPARISONS, (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal), strict=True)
)
UNDEFINED = {
    **dict.fromkeys(("/", "//", "%"), "divides by zero"),
    **dict.fromkeys(("log", "log10"), "takes the logarithm of zero or less"),
    "sqrt": "takes the square root of a negative number",
    **dict.fromkeys(("+", "-", "*", "**", "exp"), "gives a number that is too large, or none at all"),
    "date": "makes a date that does not exist",
}
"""How an operation can have no result though its arguments are known."""


def literal(node: Node) -> Values:
    if node.op == "text":
        text = tidy(str(node.value))
        return Values("text", np.array(0.0), {0.0: Level(text, text)})
    if node.op == "nothing":
        return Values("unknown", np.array(np.nan))
    return Values("truth" if node.op == "truth" else "number", np.array(node.value, float))


def apply(node: Node, args: Sequence[Values], day_first: bool | None) -> Values:
    """The kinds of the arguments have been checked."""
    if node.op in ("date", "days", "years") or any(arg.kind == "date" for arg in args):
        args = [_as_date(part, arg, day_first) for part, arg in zip(node.args, args, strict=False)]
    with np.errstate(all="ignore"):
        if node.op in _NUMERIC:
            result = _NUMERIC[node.op](*(arg.data for arg in args))
            is_date = sum(arg.kind == "date" for arg in args) == 1
            return Values("date" if is_date else "number", np.where(np.isinf(result), np.nan, result))
        if node.op in _COMPARE:
            return _compare(node.op, *args)
        return _function(node, args)


def _function(node: Node, args: Sequence[Values]) -> Values:
    x = args[0].data
    match node.op:
        case "not":
            return Values("truth", 1 - x)
        case "and" | "or":  # one false settles "and", and one true settles "or", even beside a missing value
            settling, combine = (0.0, np.minimum) if node.op == "and" else (1.0, np.maximum)
            settled = reduce(np.logical_or, (arg.data == settling for arg in args))
            return Values("truth", np.where(settled, settling, reduce(combine, (arg.data for arg in args))))
        case "missing":
            return Values("truth", np.isnan(x).astype(float))
        case "round":
            rounded = np.round(x, int(args[1].data) if len(args) == 2 else 0)
            return Values("number", np.where(np.isinf(rounded), x, rounded))
        case "where":
            shared, (yes, no) = _alike(args[1:])
            return replace(shared, data=np.where(np.isnan(x), np.nan, np.where(x == 1, yes, no)))
        case "coalesce":
            shared, choices = _alike(args)
            return replace(shared, data=reduce(lambda kept, other: np.where(np.isnan(kept), other, kept), choices))
        case "cut":
            return _cut(x, *node.args[1:])
        case "days" | "years":
            days = np.round((args[1].data - x) * 86_400, 3) / 86_400  # so that a day from 09:10 to 09:10 is exactly 1
            return Values("number", days if node.op == "days" else days / DAYS_A_YEAR)
        case "date" if len(args) == 3:
            return Values("date", dates.from_parts(*np.broadcast_arrays(*(arg.data for arg in args))))
        case "date":
            return Values("date", np.floor(x if args[0].kind == "date" else dates.from_numbers(x)))
    raise AssertionError(node.op)


def _as_date(node: Node, values: Values, day_first: bool | None) -> Values:
    if values.kind != "text":
        return values
    try:
        days = [typed_date(level.text, day_first) for level in values.levels.values()]
    except ValueError as error:
        raise FormulaError(node.span, f"{error}.") from None
    return Values("date", _recoded(values, days))


def _recoded(values: Values, new: Sequence[float]) -> Array:
    """Each level's key replaced by its new value."""
    keys = np.array([*values.levels, np.nan])
    order = np.argsort(keys)
    place = np.searchsorted(keys[order], values.data)
    return np.where(keys[order][place] == values.data, np.array([*new, np.nan])[order][place], np.nan)


def _compare(op: str, left: Values, right: Values) -> Values:
    a, b = left.data, right.data
    if right.kind == "text" and (left.kind != "text" or len(right.levels) <= len(left.levels)):
        b = _recoded(right, [key_of(left, level.text) for level in right.levels.values()])
    elif left.kind == "text":
        a = _recoded(left, [key_of(right, level.text) for level in left.levels.values()])
    holds = np.array(_COMPARE[op](a, b), float)
    holds[np.isnan(a) | np.isnan(b)] = np.nan
    return Values("truth", holds)


def key_of(values: Values, text: str) -> float:
    """The key of the level that the text names, or infinity, which equals no key."""
    levels = values.levels or {0.0: Level("no", False), 1.0: Level("yes", True)}
    at = find_level(list(levels.values()), text)
    return np.inf if at is None else list(levels)[at]


def _alike(choices: Sequence[Values]) -> tuple[Values, list[Array]]:
    """The kind and levels that a value from any of these has, and their data in those terms."""
    kinds = {choice.kind for choice in choices} - {"unknown"}
    if "text" in kinds:
        by_text = {folded(level.text): level for choice in choices for level in choice.levels.values()}
        key = {text: float(i) for i, text in enumerate(by_text)}
        data = [_recoded(choice, [key[folded(level.text)] for level in choice.levels.values()]) for choice in choices]
        ordered = all(choice.ordered or not choice.data.ndim for choice in choices) and any(c.ordered for c in choices)
        return Values("text", data[0], {key[text]: level for text, level in by_text.items()}, ordered), data
    data = [choice.data for choice in choices]
    if "coded" in kinds and all(choice.kind != "number" or not choice.data.ndim for choice in choices):
        return Values("coded", data[0], {k: v for choice in choices for k, v in choice.levels.items()}), data
    return Values("date" if "date" in kinds else "truth" if kinds == {"truth"} else "number", data[0]), data


def _cut(x: Array, limits: Node, names: Node | None = None) -> Values:
    """A limit belongs to the group below it, as a cutoff does."""
    edges = [float(limit.value or 0) for limit in limits.args]
    between = [f"> {shown(low)} to {shown(high)}" for low, high in pairwise(edges)]
    texts = [str(n.value) for n in names.args] if names else [f"≤ {shown(edges[0])}", *between, f"> {shown(edges[-1])}"]
    groups = np.where(np.isnan(x), np.nan, np.searchsorted(edges, x))
    return Values("text", groups, {float(i): Level(text, text) for i, text in enumerate(texts)}, ordered=True)
