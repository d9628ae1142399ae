"""`baseline`: the mean over control runs. One pass over the runs gathers the controls, and the next uses them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from reportgen.data.dataset import Notice
from reportgen.data.derive.summaries import RowsById
from reportgen.stats.arrays import Array
from reportgen.study.formulas.language import FormulaError, Node
from reportgen.study.formulas.ordered import Formula, pointing_at


@dataclass(frozen=True)
class _Means:
    """The controls' mean for each stratum and time. The last stratum is that of all controls."""

    stratum: Array
    """Of each run."""
    times: Array
    keys: Array
    means: Array

    def at(self, runs: Array, time: Array) -> Array:
        step = np.searchsorted(self.times, time).clip(max=len(self.times) - 1)
        keys = self.stratum[runs] * len(self.times) + step
        place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where((self.keys[place] == keys) & (self.times[step] == time), self.means[place], np.nan)


@dataclass
class Controls:
    first_run: int = 0
    """The number, among all runs, of the first in the present batch."""
    _unmatched: dict[str, None] = field(default_factory=dict)
    _gathered: dict[tuple[Formula, Node], dict[int, Array]] = field(default_factory=lambda: defaultdict(dict))
    _means: dict[tuple[Formula, Node], _Means] = field(default_factory=dict)

    def start_pass(self) -> None:
        self._gathered.clear()
        self._unmatched.clear()

    def mean(self, formula: Formula, node: Node, rows: RowsById, x: Array, is_control: Array) -> Array:
        """Missing throughout until `settle` has been called."""
        runs, chosen = rows.codes + self.first_run, is_control[rows.codes]
        self._gathered[formula, node][self.first_run] = np.stack([runs[chosen], rows.times[chosen], x[chosen]])
        if (means := self._means.get((formula, node))) is None:
            return np.full(len(x), np.nan)
        result = means.at(runs, rows.times)
        if (np.isnan(result) & ~np.isnan(x)).any():
            self._unmatched[formula.name] = None
        return result

    def notices(self) -> list[Notice]:
        return [
            Notice(f'In "{name}", the baseline is missing at times when no control run has a value.')
            for name in self._unmatched
        ]

    def settle(self, factors: Mapping[str, Array], size: int, source: str) -> list[Notice]:
        """`factors` holds a code for each of all `size` runs."""
        notices = []
        for (formula, node), parts in self._gathered.items():
            runs, time, x = np.hstack(list(parts.values()))
            runs, condition = runs.astype(np.intp), node.args[1]
            if not len(runs):
                with pointing_at(formula.name, formula.text):
                    raise FormulaError(
                        condition.span,
                        f"no run in {source} meets this, so there is no control run. Correct it, or add those runs.",
                    )
            picking = {*condition.columns}.union(
                *(f.sources for n, f in formula.earlier.items() if n in condition.columns)
            )
            # A factor that all controls share tells none of them apart.
            others = [codes for name, codes in factors.items() if name not in picking and np.ptp(codes[runs]) > 0]
            stratum = np.unique(np.stack([np.zeros(size), *others], axis=1), axis=0, return_inverse=True)[1]
            alone = ~np.isin(stratum, stratum[runs])
            self._means[formula, node] = _averaged(np.where(alone, size, stratum), size, runs, time, x)
            if alone.any():
                text = (
                    f'In "{formula.name}", {alone.sum():,} of {size:,} runs have no control run that shares their '
                    "other factors, so they are compared with all control runs."
                )
                notices.append(Notice(text, people=int(alone.sum())))
        return notices


def passes_needed(formulas: Mapping[str, Formula]) -> int:
    """How many passes settle every baseline. One that rests on another waits for it."""
    depths: dict[str, int] = {}

    def depth(node: Node) -> int:
        if node.op == "column":
            return depths.get(str(node.value), 0)
        return (node.op == "baseline") + max(map(depth, node.args), default=0)

    for name, formula in formulas.items():
        depths[name] = depth(formula.root)
    return max(depths.values(), default=0)


def _averaged(stratum: Array, everyone: int, runs: Array, time: Array, x: Array) -> _Means:
    times, step = np.unique(time, return_inverse=True)
    own, pooled = stratum[runs] * len(times) + step, everyone * len(times) + step
    keys, codes = np.unique(np.concatenate([own, pooled]), return_inverse=True)
    return _Means(stratum, times, keys, RowsById(codes, len(keys)).mean(np.tile(x, 2)))
