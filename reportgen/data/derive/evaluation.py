"""Work out a study's formulas on a table, a whole column at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from reportgen.data.derive import operations
from reportgen.data.derive.controls import Controls
from reportgen.data.derive.inputs import Inputs
from reportgen.data.derive.remarks import Remark
from reportgen.data.derive.summaries import RowsById
from reportgen.data.derive.values import Values
from reportgen.errors import suggest
from reportgen.stats.arrays import Array
from reportgen.study.formulas.kinds import Checker, not_a_condition
from reportgen.study.formulas.language import FUNCTIONS, LITERALS, LOGIC, SUMMARIES, FormulaError, Node, ValueKind
from reportgen.study.formulas.ordered import Formula, pointing_at


class SeveralValuesError(Exception):
    """Some id's rows differ in a column, so it has no one value."""


@dataclass
class Derived:
    """The columns that formulas have given so far. One that is made of summaries alone is kept by id."""

    inputs: Inputs
    groups: RowsById | None
    controls: Controls
    by_row: dict[str, Values] = field(default_factory=dict)
    by_id: dict[str, Values] = field(default_factory=dict)

    def compute(self, formulas: Iterable[Formula]) -> None:
        for formula in formulas:
            with pointing_at(formula.name, formula.text):
                _Evaluation(self, formula).run()

    def on_rows(self, name: str) -> Values:
        if name in self.by_row or self.groups is None:
            return self.by_row[name]
        return self.by_id[name].take(self.groups.codes)


class _Evaluation:
    """One formula. Each part is worked out either on every row, or once for each id."""

    def __init__(self, derived: Derived, formula: Formula) -> None:
        self.derived, self.formula, self.inputs = derived, formula, derived.inputs
        self.study, self.table = derived.inputs.study, derived.inputs.table
        self.undefined: list[tuple[str, Array]] = []
        self.summaries: dict[Node, Values] = {}

    def run(self) -> None:
        name, root = self.formula.name, self.formula.root
        Checker(self._column_kind, self._time_kind, self.study.data.day_first).kind(root)
        if self.derived.groups and self._is_summary(root):
            self.derived.by_id[name] = self._settled(root, by_id=True)
            return
        by_id = self.derived.by_id
        if self.study.collapses:
            # Columns that hold one value for each id may hold them on different rows, as REDCap's events do.
            with suppress(SeveralValuesError):
                by_id[name] = self._settled(root, by_id=True)
        values = self.derived.by_row[name] = self._settled(root, by_id=False, within=name not in by_id)
        if (
            self.study.collapses
            and name not in by_id
            and (single := self._groups(root).single(values.data)) is not None
        ):
            by_id[name] = replace(values, data=single)

    def _column_kind(self, node: Node) -> ValueKind:
        name = str(node.value)
        if name in self.formula.earlier:
            return (self.derived.by_row.get(name) or self.derived.by_id[name]).kind
        if name in self.table.columns:
            return self.inputs[name].kind
        if name == self.formula.name:
            fix = "A formula cannot be made from itself."
        elif name in self.study.derive:
            fix = "Its formula comes later: move that above this one."
        else:
            fix = suggest(name, [*self.table.columns, *self.derived.by_row, *self.derived.by_id])
        raise FormulaError(node.span, f'{self.table.source} has no column "{name}". {fix}')

    def _time_kind(self) -> ValueKind:
        kind = self.inputs[self.study.data.series].kind if self.study.data.series else "unknown"
        return "number" if kind == "coded" else kind

    def _groups(self, node: Node) -> RowsById:
        if self.derived.groups is None:
            raise FormulaError(
                node.span, f'{node.op} works over the rows of one id, but there is none. Under [data], set id = "...".'
            )
        return self.derived.groups

    def _is_summary(self, node: Node) -> bool:
        """Whether it has one value for each id, whatever the data hold."""
        if node.op == "column":
            return node.value in self.formula.earlier and node.value not in self.derived.by_row
        return node.op in SUMMARIES or all(map(self._is_summary, node.args[: 1 if node.op == "baseline" else None]))

    def _settled(self, node: Node, by_id: bool, within: Array | bool = True) -> Values:
        """Its values in full, with a remark on those, `within` the rows that matter, that have no result."""
        outer, self.undefined = self.undefined, []
        size = self._groups(node).size if by_id else self.table.rows
        values = self._values(node, by_id).sized(size)
        for what, where in self.undefined:
            name, where = self.formula.name, np.broadcast_to(where & within, size)
            noun = "run" if self.study.factorial and by_id else "row"
            remark = Remark(f'The formula for "{name}" {what} in', noun, ". There, that part is missing.", name)
            if by_id:
                self.inputs.remarks.count(remark, int(where.sum()), int(where.sum()))
            else:
                self.inputs.count(remark, where)
        self.undefined = outer
        return values

    def _values(self, node: Node, by_id: bool) -> Values:
        if node.op in LITERALS:
            return operations.literal(node)
        if node.op == "column":
            return self._column(node, by_id)
        if node.op in SUMMARIES:
            if node not in self.summaries:
                self.summaries[node] = self._summary(node)
            return self.summaries[node] if by_id else self.summaries[node].take(self._groups(node).codes)
        if node.op == "baseline":
            return self._baseline(node, by_id)
        args = self._arguments(node, by_id)
        values = operations.apply(node, args, self.study.data.day_first)
        if node.op in operations.UNDEFINED and (missing := np.isnan(values.data)).any():
            known = reduce(np.logical_and, (~np.isnan(arg.data) for arg in args))
            self.undefined.append((operations.UNDEFINED[node.op], missing & known))
        if node.op in ("==", "!=", "<", "<=", ">", ">="):
            self._note_texts(node, args)
        return values

    def _arguments(self, node: Node, by_id: bool) -> list[Values]:
        if node.op in LOGIC:
            return [_condition(arg, self._values(arg, by_id)) for arg in node.args]
        if node.op != "where":
            return [self._values(arg, by_id) for arg in node.args if arg.op != "list"]
        args = [_condition(node.args[0], self._values(node.args[0], by_id))]
        for branch, taken in zip(node.args[1:], (1, 0), strict=True):
            # where(n > 0, x / n, 0) never divides by zero.
            earlier = len(self.undefined)
            args.append(self._values(branch, by_id))
            self.undefined[earlier:] = [(what, at & (args[0].data == taken)) for what, at in self.undefined[earlier:]]
        return args

    def _note_texts(self, node: Node, args: list[Values]) -> None:
        for part, other in zip(node.args, reversed(args), strict=True):
            if part.op == "text" and other.kind not in ("date", "unknown"):
                seen = operations.key_of(other, str(part.value)) < np.inf
                if not seen and node.op not in ("==", "!="):
                    fix = suggest(str(part.value), (level.text for level in other.levels.values()))
                    raise FormulaError(part.span, f"no row holds this value, so it has no place in the order. {fix}")
                self.inputs.remarks.compared[self.formula.name, str(part.value)] = seen

    def _column(self, node: Node, by_id: bool) -> Values:
        name = str(node.value)
        if name in self.formula.earlier:
            if by_id and name not in self.derived.by_id:
                raise SeveralValuesError
            return self.derived.by_id[name] if by_id else self.derived.on_rows(name)
        values = self.inputs[name]
        if not by_id:
            return values
        if (single := self._groups(node).single(values.data)) is None:
            raise SeveralValuesError
        return replace(values, data=single)

    def _summary(self, node: Node) -> Values:
        groups = self._groups(node)
        if not node.args:
            return Values("number", groups.count(np.zeros(self.table.rows)))
        named = (part for arg in node.args for part in arg.walk() if part.op == "column")
        if replaced := next(
            (part for part in named if part.value in self.table.columns and self._is_summary(part)), None
        ):
            raise FormulaError(
                replaced.span,
                "a formula above has already summarised this column under its own name. Move this formula above "
                "that one, or give that one another name.",
            )
        if len(node.args) == 2:
            holds = _condition(node.args[1], self._settled(node.args[1], by_id=False)).data == 1
            values = self._settled(node.args[0], by_id=False, within=holds)
            values = replace(values, data=np.where(holds, values.data, np.nan))
        else:
            values = self._settled(node.args[0], by_id=False)
        function = FUNCTIONS[node.op]
        if function.takes[0] == "truth":
            values = _condition(node.args[0], values)
        if node.op in ("last_time", "duration") and self.study.factorial:
            self._note_cut_short(node, groups, values.data)
        if node.op in ("first", "last"):
            return replace(values, data=self._at_end(node, groups, values.data))
        renamed: dict[str, Callable[[Array], Array]] = {
            "min": groups.lowest,
            "max": groups.highest,
            "any": groups.highest,
        }
        data = (renamed.get(node.op) or getattr(groups, node.op))(values.data)
        if function.gives == "same":
            return replace(values, data=data)
        return Values(
            self._time_kind() if function.gives == "time" else "truth" if node.op == "any" else "number", data
        )

    def _note_cut_short(self, node: Node, groups: RowsById, holds: Array) -> None:
        name, runs = self.formula.name, int((holds[np.diff(groups.codes, append=-1) != 0] == 1).sum())
        label = next((spec.label or name for spec in self.study.outcomes if spec.column == name), None)
        remark = Remark(
            f'The condition of "{name}" still holds at the last step of',
            "run",
            f". In a longer run, {node.op} could give more.",
            name,
            headline=f"{label} is cut short by the end of some runs." if label else "",
        )
        self.inputs.remarks.count(remark, runs, runs)

    def _at_end(self, node: Node, groups: RowsById, x: Array) -> Array:
        low, high = groups.at_end(x, last=node.op == "last")
        if ties := int((low < high).sum()):
            if groups.time is None:
                raise FormulaError(
                    node.span,
                    f"{node.op} needs to know the order of an id's rows. Under [data], name their time or visit with "
                    'series = "...". Or use min, max or mean.',
                )
            name, taken = self.formula.name, "lowest" if node.op == "first" else "highest"
            before = f'In the formula for "{name}", the {node.op} time has several values for'
            self.inputs.remarks.count(Remark(before, "id", f". The {taken} is taken.", name), ties, ties)
        return low if node.op == "first" else high

    def _baseline(self, node: Node, by_id: bool) -> Values:
        groups, (x, condition) = self._groups(node), node.args
        whole = self._is_summary(x)
        try:
            is_control = _condition(condition, self._settled(condition, by_id=True)).data == 1
        except SeveralValuesError:
            raise FormulaError(condition.span, "this changes within a run. Pick control runs by a factor.") from None
        if by_id and not whole:
            raise SeveralValuesError
        rows = RowsById(np.arange(groups.size), groups.size) if whole else groups
        values = self._settled(x, by_id=whole).data
        means = Values("number", self.derived.controls.mean(self.formula, node, rows, values, is_control))
        return means.take(groups.codes) if whole and not by_id else means


def _condition(node: Node, values: Values) -> Values:
    """A column of 0 and 1 serves as a condition."""
    if values.kind != "truth" and (np.abs(values.data * (values.data - 1)) > 0).any():
        raise not_a_condition(node)
    return values
