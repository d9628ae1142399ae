"""A release's recipient. It reads every number, knows how some columns relate, and looks for what must stay hidden.

It shares no code with the gate: it finds each row's people from the row's keys and the raw table.
"""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, LinearConstraint, milp

from reportgen.results.tables import SCHEMAS

K = 5
POSITIONS = ["x", "x_low", "x_high", "q1", "median", "q3", "turn"]


SIDES = {"event": (1,), "no event": (0,), None: (0, 1)}


@dataclass
class Fact:
    """From `low` to `high` of these rows have one of `values` for an outcome."""

    column: str | None
    rows: np.ndarray
    outcome: str
    values: tuple
    low: float
    high: float


@dataclass
class Recipient:
    tables: dict
    frame: pd.DataFrame
    outcomes: dict
    """Each outcome's event: 1, 0, or NaN where it was not recorded."""
    facts: list = field(default_factory=list)

    def __post_init__(self):
        for name, table in self.tables.items():
            for row in table.itertuples() if name in READERS else ():
                self.row, self.y = row, np.asarray(self.outcomes[row.outcome], dtype=float)
                READERS[name](self, row)

    # What a row says

    def truth(self, rows, side=None):
        return np.isin(self.y[rows], SIDES[side]).sum()

    def learn(self, rows, side, low, high):
        assert low <= self.truth(rows, side) <= high, self.row
        self.facts.append(Fact(getattr(self.row, "feature", None), rows, self.row.outcome, SIDES[side], low, high))

    def count(self, rows, value, side=None):
        if pd.notna(value):
            slack = K // 2 if self.row.status == "rounded" else 0
            assert not slack or value % K == 0, self.row
            self.learn(rows, side, value - slack, value + slack)

    def in_disguise(self, groups, sides=("event", "no event")):
        """An exact share or ratio is a fraction, and gives its parts."""
        if self.row.status == "exact" and pd.notna(self.row.estimate):
            for rows, side in product(groups, sides):
                self.count(rows, self.truth(rows, side), side)

    def measured(self, row):
        return self.frame[row.feature].notna().to_numpy()

    def level(self, row, level):
        x = self.frame[row.feature].map(lambda value: f"{value:g}" if isinstance(value, float) else str(value))
        if level == "Other (merged)":
            return (x.map(x[~np.isnan(self.y)].value_counts()).fillna(0) < K).to_numpy() & self.measured(row)
        return x.isin(level.split(" + ")).to_numpy()

    def group(self, row):
        if pd.isna(getattr(row, "feature", None)):
            return np.ones(len(self.frame), dtype=bool)
        if getattr(row, "unmeasured", False) is True or getattr(row, "level", None) == "missing":
            return ~self.measured(row)
        if pd.notna(getattr(row, "level", None)):
            return self.level(row, row.level)
        if pd.isna(getattr(row, "x_high", None)):
            return self.measured(row)
        bins = self.tables["risk_curves"]
        bins = bins.x_high[(bins.feature == row.feature) & (bins.outcome == row.outcome)].dropna()
        edges = [-np.inf, *bins.iloc[:-1], np.inf]
        i, x = bins.tolist().index(row.x_high), self.frame[row.feature].to_numpy(float)
        return (x > edges[i]) & (x <= edges[i + 1])

    def outcome(self, row):
        self.count(self.group(row), row.n)
        self.count(self.group(row), row.events, "event")

    def summary(self, row):
        side = getattr(row, "group", None)
        self.count(self.group(row), row.n, side)
        self.count(~self.measured(row), row.missing, side)
        self.in_disguise([self.group(row), self.measured(row)], [side])

    def risks(self, row):
        rows = self.group(row)
        self.count(rows, row.n)
        self.count(rows, row.events, "event")
        if row.status == "withheld" and pd.notna(row.level):  # why else would it be?
            for side in SIDES if pd.notna(row.n) and row.n >= 4 * K else [None]:
                if 0 < self.truth(rows, side) < K:
                    self.learn(rows, side, 1, K - 1)

    def effects(self, row):
        if not row.adjusted:
            self.count(self.measured(row), row.n)
            if pd.notna(row.level):
                self.count(self.group(row), row.exposed)
                self.in_disguise([self.group(row), self.level(row, row.reference)])

    def smd(self, row):
        self.count(self.measured(row), row.n)
        self.in_disguise([self.measured(row)])

    def cutoff(self, row):
        x = self.frame[row.feature].to_numpy(float)
        self.count(self.measured(row), row.n)
        self.count(x > row.x, row.n_above)
        self.count(x <= row.x, row.n_below)
        self.in_disguise([x > row.x, x <= row.x])

    def dots(self, row):
        """A level's dots add up to its people."""
        table = self.tables["shap_dependence"]
        own = table[(table.feature == row.feature) & (table.level == row.level) & (table.model == row.model)]
        if len(own) and row.Index == own.index[0]:
            self.count(self.group(row), own.n.sum(skipna=False))

    # What follows

    def pinned(self, columns):
        """The counts of 1 to k-1 that all tables which fit the release agree on, among people alike in `columns`."""
        facts = [fact for fact in self.facts if fact.column in (None, *columns)]
        outcomes = np.nan_to_num(np.array(list(self.outcomes.values()), dtype=float), nan=-1).T
        # The recipient knows which kinds of people exist, as far as the columns go, but not which outcomes they had.
        kinds, first, kind = np.unique(self._kinds(columns), axis=0, return_index=True, return_inverse=True)
        patterns, pattern = np.unique(outcomes, axis=0, return_inverse=True)
        truth = np.bincount(kind.ravel() * len(patterns) + pattern.ravel(), minlength=len(kinds) * len(patterns))
        values = dict(zip(self.outcomes, patterns.T, strict=True))
        matrix = np.array([np.outer(f.rows[first], np.isin(values[f.outcome], f.values)).ravel() for f in facts])
        known = LinearConstraint(matrix.astype(float), [f.low for f in facts], [f.high for f in facts])
        assert (known.lb <= matrix @ truth).all() and (matrix @ truth <= known.ub).all()
        sides = [np.ones(len(patterns)), *((column == value) for column in patterns.T for value in (0, 1))]
        pinned = []
        for secret in (np.outer(one, side).ravel() for one in np.eye(len(kinds)) for side in sides):
            if 0 < (count := secret @ truth) < K:
                bounds = (
                    milp(way * secret, constraints=known, integrality=1, bounds=Bounds(0, 1e5)) for way in (-1, 1)
                )
                if all(round(abs(bound.fun)) == count for bound in bounds):
                    pinned.append((columns, kinds[secret.argmax() // len(patterns)].tolist(), count))
        return pinned

    def _kinds(self, columns):
        """For each row, a code per column that tells apart all that the release does."""
        codes = []
        for name in columns:
            x = self.frame[name]
            bins, cutoffs = self.tables["risk_curves"], self.tables["cutoffs"]
            bins = bins[(bins.feature == name) & bins.x_high.notna()]
            inner = bins.x_high[bins.duplicated("outcome", keep="last")]
            edges = pd.concat([inner, cutoffs.x[cutoffs.feature == name]])
            if x.nunique() > 2 and x.dtype.kind in "fi":
                codes.append(np.where(x.isna(), -1, np.searchsorted(np.unique(edges), x)))
            else:
                codes.append(pd.factorize(x)[0])
        return np.array(codes).T

    def small_counts(self):
        counts = [(name, table[SCHEMAS[name].names("count")]) for name, table in self.tables.items()]
        return [name for name, table in counts if ((table > 0) & (table < K)).any(axis=None)]

    def rare_names(self):
        text = "".join(table.to_csv() for table in self.tables.values())
        levels = (each for name in self.frame.select_dtypes("str") for each in self.frame[name].value_counts().items())
        return [level for level, people in levels if people < K and level in text]

    def own_values(self):
        """Positions that fewer than k people, but some, are at."""
        seen = []
        for name, table in self.tables.items():
            for feature, rows in table.groupby("feature") if "feature" in table and name != "cutoffs" else ():
                people = self.frame[feature].value_counts()
                shown = rows.filter(POSITIONS).to_numpy(float).ravel() if self.frame[feature].dtype.kind == "f" else []
                seen += [(name, feature, x) for x in shown if 0 < people.get(x, 0) < K and x != round(x, 1)]
        return seen

    def largest_values(self):
        """Features whose largest value follows from a mean and an SD."""
        summary = self.tables["summary"].dropna(subset=["sd", "n"])
        guesses = summary.estimate + summary.sd * (summary.n - 1) / np.sqrt(summary.n.astype(float))
        pairs = zip(summary.feature, guesses, strict=True)
        return [name for name, guess in pairs if abs(guess - self.frame[name].max()) < 0.05 * abs(guess)]

    def breaches(self, related=()):
        features = self.tables["columns"].query("role == 'feature'").feature
        pinned = [each for columns in (*((name,) for name in features), *related) for each in self.pinned(columns)]
        return pinned + self.small_counts() + self.rare_names() + self.own_values() + self.largest_values()


READERS = {
    "outcomes": Recipient.outcome,
    "summary": Recipient.summary,
    "summary_by_outcome": Recipient.summary,
    "smd": Recipient.smd,
    "risk_curves": Recipient.risks,
    "shap_dependence": Recipient.dots,
    "cutoffs": Recipient.cutoff,
    "odds_ratios": Recipient.effects,
}
