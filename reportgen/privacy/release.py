"""The one gate. It sees all of a study's tables at once, and returns them as they may be published."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from reportgen.data.dataset import Dataset
from reportgen.privacy import between_outcomes, close_groups, small_cells, subtraction
from reportgen.privacy.census import State
from reportgen.privacy.cohort import PULLED_IN
from reportgen.privacy.gate import Gate
from reportgen.privacy.ledger import DOMINATED, ROUNDED, Ledger
from reportgen.privacy.names import RareNames
from reportgen.privacy.people import Basis
from reportgen.privacy.profile import TOO_FEW
from reportgen.privacy.rounding import nearest
from reportgen.results.schema import Schema
from reportgen.results.tables import SCHEMAS
from reportgen.stats.arrays import Array
from reportgen.stats.inference import q_values

Tables = dict[str, pd.DataFrame]
HANDED_OVER = ["basis", "withheld"]
"""Columns that a method may add, and the gate consumes: a Basis, and a reason of the method's own to give no number."""
RANKING_KEYS = {"outcome", "model", "feature", "metric", "status", "note"}
ASKED = "Rounded, as the study asks."


def draft(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """A method's table with its declared columns and types, still to pass the gate."""
    if name not in SCHEMAS:
        raise TypeError(f"the table {name!r} does not declare its columns")
    table = table.reset_index(drop=True)
    return SCHEMAS[name].conform(table.drop(columns=HANDED_OVER, errors="ignore")).join(table.filter(HANDED_OVER))


def screened(drafts: Tables, gate: Gate) -> Tables:
    """One outcome's tables as another method may read them: without what is withheld, but not yet rounded."""
    ledger = Ledger(gate.data, _bases(drafts, None), gate.min_cell) if drafts and gate.min_cell > 1 else None
    if ledger:
        ledger.apply_own_rules()
    return {name: _Rows(name, table, gate.min_cell).judged(gate, ledger).table() for name, table in drafts.items()}


def withheld_among(bases: list[Basis], gate: Gate) -> list[Basis]:
    """Those whose rows would be withheld, whatever else the release holds."""
    if not bases or gate.min_cell == 1:
        return []
    ledger = Ledger(gate.data, bases, gate.min_cell)
    ledger.apply_own_rules()
    verdicts = {basis: ledger.verdict(basis, {}) for basis in ledger.inexact}
    return [basis for basis, verdict in verdicts.items() if verdict and verdict.status == "withheld"]


def released(drafts: Tables, cohort: Dataset, gates: Mapping[str, Gate], names: RareNames, round_all: bool) -> Tables:
    """With one more table, `privacy`, of what each rule did."""
    k = names.k
    ledgers = {name: Ledger(gate.data, _bases(drafts, name), k) for name, gate in gates.items() if k > 1}
    wholly_rounded = set(ledgers) if round_all else between_outcomes.close_totals(cohort, k)
    with threadpool_limits(1):  # many small matrices, on which threads only wait for each other
        _decide(cohort, ledgers, wholly_rounded, k)
    tables, merged = {}, 0
    for name, table in drafts.items():
        rows = _Rows(name, table := names.table(table), k)
        for outcome, gate in gates.items() if "outcome" in table else ():
            own = table["outcome"].eq(outcome).to_numpy(bool)
            rows.judged(gate, ledgers.get(outcome), own)
            rows.round_counts(own & (outcome in wholly_rounded))
        rows.round_counts(np.full(len(table), round_all))
        tables[name] = rows.table()
        if round_all:
            tables[name]["note"] = tables[name]["note"].str.replace(ROUNDED, ASKED)
        merged += sum(basis.merged for basis in table.get("basis", pd.Series()).dropna())
    return tables | {"privacy": _account(tables, cohort, names, merged)}


def _bases(drafts: Tables, outcome: str | None) -> list[Basis]:
    with_bases = [table for table in drafts.values() if "basis" in table]
    columns = [table["basis"][table["outcome"] == outcome] if outcome else table["basis"] for table in with_bases]
    return list(dict.fromkeys(basis for column in columns for basis in column.dropna().tolist()))


def _decide(cohort: Dataset, ledgers: Mapping[str, Ledger], wholly_rounded: set[str], k: int) -> None:
    for ledger in ledgers.values():
        close_groups.add_unions(ledger.census)
    between_outcomes.share_groups(ledgers)
    close = {}
    for name, ledger in ledgers.items():
        ledger.apply_own_rules()
        if name in wholly_rounded:
            ledger.state = np.maximum(ledger.state, State.ROUNDED)
        close[name] = close_groups.close_counts(ledger.census, ledger.small, ledger.published, k)
    while ledgers:
        for name, ledger in ledgers.items():
            subtraction.round_enough(ledger.census, ledger.state, ledger.published, close[name], ledger.quoted, k)
        if not between_outcomes.carry(cohort, ledgers, close, k):
            break


class _Rows:
    """A table while its rows are judged, as arrays."""

    def __init__(self, name: str, table: pd.DataFrame, k: int) -> None:
        self.draft, self.k, self.schema = table, k, SCHEMAS[name]
        self.counts, self.statistics = self.schema.names("count"), self.schema.names("statistic")
        self.columns = {name: _array(table[name], self.schema) for name in (*self.counts, *self.statistics)}
        self.status, self.notes = (table[name].to_numpy(object, True, None) for name in ("status", "note"))
        self.dropped = np.zeros(len(table), dtype=bool)
        self.status[pd.isna(self.status)] = "exact"
        self.notes[self.status == "rounded"] = ROUNDED
        self.bases = table["basis"].to_numpy(object, True, None) if "basis" in table else np.full(len(table), None)
        if "withheld" in table:
            reasons = table["withheld"].to_numpy(object, True, None)
            self._withhold(pd.notna(reasons), reasons[pd.notna(reasons)])
        for name in self.counts:  # a row with no basis rests on its own counts
            small = small_cells.small_counts(np.nan_to_num(self.columns[name])[:, None], k)[:, 0]
            self._withhold(small & pd.isna(self.bases), TOO_FEW)

    def judged(self, gate: Gate, ledger: Ledger | None, own: Array | None = None) -> _Rows:
        own = np.ones(len(self.draft), dtype=bool) if own is None else own
        if ledger is None:
            return self
        if {"model", "feature"} <= set(self.draft):
            self._withhold(rare := own & _about_rare(self.draft, gate), TOO_FEW)
            # Details are listed only for the features that a model uses, so even an empty row would tell.
            self.dropped |= rare & (not RANKING_KEYS.issuperset(self.schema.names("key")))
        for i in np.flatnonzero(own & (self.status != "withheld") & pd.notna(self.bases)).tolist():
            if (basis := self.bases[i]) not in ledger.inexact:
                continue
            if verdict := ledger.verdict(basis, {name: self.columns[name].item(i) for name in self.statistics}):
                for name in set(self.counts) - basis.counts.keys() if verdict.status != "exact" else ():
                    count = self.columns[name][i]  # the gate was not told whose it is
                    kept = verdict.status == "rounded" or not count
                    self.columns[name][i] = nearest(count, self.k) if kept else np.nan
                for name in verdict.values.keys() & self.columns.keys():
                    self.columns[name][i] = verdict.values[name]
                own_note = self.notes[i] if verdict.status != "withheld" else None
                self.status[i], self.notes[i] = verdict.status, " ".join(filter(None, (own_note, verdict.note)))
        return self

    def round_counts(self, rows: Array) -> None:
        for name in self.counts:
            counted = rows & ~np.isnan(self.columns[name])
            self.columns[name][counted] = nearest(self.columns[name][counted], self.k)
            self.status[counted & (self.status == "exact")] = "rounded"

    def _withhold(self, rows: Array, reason: str | Array) -> None:
        for column in self.columns.values():
            column[rows] = None
        self.status[rows], self.notes[rows] = "withheld", reason

    def table(self) -> pd.DataFrame:
        table = self.draft.drop(columns=HANDED_OVER, errors="ignore")
        if (self.status == "exact").all() and not pd.notna(self.bases).any():
            return table.assign(status=pd.array(self.status, dtype="str"))
        table = table.assign(**self.columns, status=self.status, note=self.notes)
        if "q_value" in table and (self.status != "exact").any():  # each q rests on the other rows' p-values
            tests = table.groupby(table.columns.intersection(["outcome", "model", "adjusted"]).tolist(), dropna=False)
            table["q_value"] = tests["p_value"].transform(lambda p: q_values(p.to_numpy()))
        return self.schema.conform(table[~self.dropped].reset_index(drop=True))


def _array(column: pd.Series, schema: Schema) -> Array:
    numeric = schema.columns[str(column.name)].dtype in ("float64", "Int64")
    return column.to_numpy(float, True, np.nan) if numeric else column.to_numpy(object, True, None)


def _about_rare(table: pd.DataFrame, gate: Gate) -> Array:
    """Whether a model uses a feature that sets few people apart would tell their outcomes."""
    position = gate.data.position
    rare = [name for name in table["feature"].unique().tolist() if name in position and gate.rare(position[name])]
    return table["feature"].isin(rare).to_numpy()


def _account(tables: Tables, cohort: Dataset, names: RareNames, merged: int) -> pd.DataFrame:
    done: Counter[tuple[str, str]] = Counter()
    done["small cells", "merged"] = merged
    for table in tables.values():
        done["small cells", "withheld"] += int((table["note"] == TOO_FEW).sum())
        done["subtraction", "rounded"] += int((table["status"] == "rounded").sum())
        done["dominance", "withheld"] += int((table["note"] == DOMINATED).sum())
    done["dominance", "pulled in"] = sum((each.headline or "").endswith(PULLED_IN) for each in cohort.reading.notices)
    done["names", "levels"], done["names", "features"] = sum(map(len, names.levels.values())), len(names.features)
    rows = [{"rule": rule, "action": action, "times": times} for (rule, action), times in done.items()]
    return SCHEMAS["privacy"].frame(row | {"status": "exact"} for row in rows)
