"""A release's recipient. It reads every number, knows how some columns relate, and looks for what must stay hidden.

It shares no code with the gate: it finds each row's people from the row's keys and the raw table.

It is given more than a reader has: for the columns that it holds against each other, exactly which combinations of
their groups someone has. That covers any nesting or derivation. It is not told how many have each, or their outcomes.
"""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, LinearConstraint, milp

from reportgen.results.tables import SCHEMAS

K = 5
POSITIONS = ["x", "x_low", "x_high", "q1", "median", "q3", "turn", "median_x"]
SIDES = {"event": (1,), "no event": (0,), None: (0, 1)}


def may_be_coarse(shown, truth):
    """A count at the edge of a step of k may be rounded to 2k, and so lie one further off.

    A reader must allow for that in every multiple of 2k. The recipient is told where it need not.
    """
    return (shown % (2 * K) == 0) & np.isin(truth % K, (K // 2, K // 2 + 1))


@dataclass
class Fact:
    """From `low` to `high` of these rows have one of `values` for an outcome."""

    columns: set
    """Those that say who these rows are."""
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
    exposure: str | None = None
    terms: dict = field(default_factory=dict)
    """Of each regression."""
    facts: list = field(default_factory=list)
    largest: list = field(default_factory=list)
    """Features whose largest value follows from a mean and an SD."""

    def __post_init__(self):
        for name, table in self.tables.items():
            for row in table.itertuples() if name in READERS else ():
                self.row, self.y = row, self.outcomes[row.outcome].to_numpy(float)
                self.columns = {row.feature} if pd.notna(getattr(row, "feature", None)) else set()
                READERS[name](self, row)

    # What a row says

    def truth(self, rows, side=None):
        return np.isin(self.y[rows], SIDES[side]).sum()

    def learn(self, rows, side, low, high):
        assert low <= self.truth(rows, side) <= high, self.row
        self.facts.append(Fact(set(self.columns), rows, self.row.outcome, SIDES[side], low, high))

    def count(self, rows, value, side=None):
        if pd.notna(value):
            slack = K // 2 if self.row.status == "rounded" else 0
            assert not slack or value % K == 0, self.row
            slack += bool(slack) and may_be_coarse(value, self.truth(rows, side))
            self.learn(rows, side, value - slack, value + slack)
        else:
            self.learn(rows, side, 0, np.inf)  # a count to look for

    def in_disguise(self, groups, sides=("event", "no event")):
        """An exact share or ratio is a fraction, and gives its parts."""
        if self.row.status == "exact" and pd.notna(self.row.estimate):
            for rows, side in product(groups, sides):
                self.count(rows, self.truth(rows, side), side)

    def moments(self, row, rows, side=None):
        if pd.notna(row.sd) and pd.notna(row.n):
            guess = row.estimate + row.sd * (row.n - 1) / np.sqrt(row.n)
            most = self.frame[row.feature][rows & np.isin(self.y, SIDES[side])].max()
            self.largest += [row.feature] if abs(guess - most) < 0.05 * (guess - row.estimate) else []

    def measured(self, row):
        return self.frame[row.feature].notna().to_numpy()

    def level(self, name, level):
        """A level, some merged ones, or a number's range such as "> 50 to 80"."""
        self.columns.add(name)
        column = self.frame[name]
        if level[0] in "≤>":
            ends = [float(each) for each in level[2:].split(" to ")]
            low, high = (-np.inf, *ends) if level[0] == "≤" else (*ends, np.inf)[:2]
            return column.between(low, high, inclusive="right").to_numpy()
        x = column.map(lambda value: f"{value:g}" if isinstance(value, float) else str(value))
        if level == "Other (merged)":
            return (x.map(x[~np.isnan(self.y)].value_counts()).fillna(0).lt(K) & column.notna()).to_numpy()
        return x.isin(level.split(" + ")).to_numpy()

    def group(self, row):
        if pd.isna(getattr(row, "feature", None)):
            return np.ones(len(self.frame), dtype=bool)
        if getattr(row, "unmeasured", False) is True or getattr(row, "level", None) == "missing":
            return ~self.measured(row)
        if pd.notna(getattr(row, "level", None)):
            return self.level(row.feature, row.level)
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
        self.moments(row, self.group(row), side)

    def risks(self, row):
        rows = self.group(row)
        self.count(rows, row.n)
        self.count(rows, row.events, "event")
        left_empty = row.status == "rounded" and pd.notna(row.n) and pd.isna(row.events)
        if left_empty and (events := round(row.estimate * row.n, 6)) % K == 0:  # the risk gives their rounding
            self.count(rows, events, "event")
        if row.status == "withheld" and pd.notna(row.level):  # why else would it be?
            for side in SIDES if pd.notna(row.n) and row.n >= 4 * K else [None]:
                if 0 < self.truth(rows, side) < K:
                    self.learn(rows, side, 1, K - 1)

    def effects(self, row):
        if not row.adjusted:
            self.count(self.measured(row), row.n)
            if pd.notna(row.level):
                self.count(self.group(row), row.exposed)
                self.in_disguise([self.group(row), self.level(row.feature, row.reference)])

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

    def by_exposure(self, row):
        arm = self.level(self.exposure, row.group)
        self.count(self.group(row) & arm, row.n)
        self.count(~self.measured(row) & arm, row.missing)
        self.in_disguise([self.group(row) & arm, self.measured(row) & arm], [None])
        self.moments(row, arm)

    def balance(self, row):
        """Over levels, an SMD and a p-value rest on the whole table of them by the exposure."""
        table = self.tables["summary_by_exposure"]
        for cell in table[(table.feature == row.feature) & table.level.notna()].itertuples():
            self.in_disguise([self.level(row.feature, cell.level) & self.level(self.exposure, cell.group)], [None])

    def arm(self, row):
        rows = self.level(self.exposure, row.group)
        self.count(rows, row.n)
        self.count(rows, row.events, "event")
        self.in_disguise([rows])

    def fitted(self, row):
        """A regression's people."""
        terms = self.terms[row.model] if row.adjusted else [getattr(row, "feature", self.exposure)]
        gaps = [name for name in terms if self.frame[name].isna().any() and not row.imputed]
        self.columns |= set(gaps)
        return self.frame[gaps].notna().all(axis=1).to_numpy()

    def compared(self, row, rows):
        """A fit of levels alone gives back each level's events."""
        terms = self.terms[row.model] if row.adjusted else [row.feature]
        if all(self.frame[name].nunique() < 10 for name in terms) and not row.imputed:
            levels = [each for each in (row.level, row.reference) if pd.notna(each)]
            self.in_disguise([self.level(row.feature, level) & rows for level in levels])

    def fit(self, row):
        self.count(self.fitted(row), row.n)
        self.count(self.fitted(row), row.events, "event")

    def term(self, row):
        rows = self.fitted(row)
        if hasattr(row, "n"):
            columns, self.columns = self.columns, self.columns - {row.feature}
            self.count(self.fitted(row), row.n)
            self.columns = columns
        self.compared(row, rows)

    def subgroup(self, row):
        if pd.isna(row.subgroup_level):
            return
        rows = self.fitted(row) & self.level(row.subgroup, row.subgroup_level)
        self.count(rows, row.n)
        for arm, level in (("exposed", row.level), ("unexposed", row.reference)) if pd.notna(row.level) else ():
            self.count(rows & self.level(row.feature, level), getattr(row, arm))
            self.count(rows & self.level(row.feature, level), getattr(row, f"{arm}_events"), "event")
        self.compared(row, rows)

    def scored(self, row):
        """A model that is a column is tested on those who have it. Others are tested on everyone."""
        self.columns |= {name for name in (row.model, getattr(row, "other", None)) if name in self.frame}
        rows = self.frame[list(self.columns)].notna().all(axis=1).to_numpy()
        if hasattr(row, "subgroup"):
            rows = rows & self.level(row.subgroup, row.subgroup_level)
            self.count(rows, row.events, "event")
        self.count(rows, row.n)
        self.in_disguise([rows])

    def coefficient(self, row):
        """Beside numbers it tells no count, but it must not set a few people's outcomes apart."""
        if pd.notna(row.estimate) and pd.notna(row.level):
            sides = [self.truth(self.level(row.feature, row.level), side) for side in SIDES]
            assert not any(0 < each < K for each in sides), row

    def outside(self, row):
        equation = self.tables["external_equation"].query("part == 'range' and their_feature == @row.feature")
        for low, high in equation[["x_low", "x_high"]].to_numpy():
            x = self.frame[row.feature].to_numpy(float)
            self.count((x < low) | (x > high), row.n)

    # What follows

    def pinned(self, columns):
        """The counts of 1 to k-1 that all tables which fit the release agree on, among people alike in `columns`."""
        facts = [fact for fact in self.facts if fact.columns <= set(columns)]
        outcomes = np.nan_to_num(np.array(list(self.outcomes.values()), dtype=float), nan=-1).T
        codes = np.array([*(self._codes(name) for name in columns), *(fact.rows for fact in facts)]).T
        kinds, first, kind = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        patterns, pattern = np.unique(outcomes, axis=0, return_inverse=True)
        truth = np.bincount(kind * len(patterns) + pattern, minlength=len(kinds) * len(patterns))
        values = dict(zip(self.outcomes, patterns.T, strict=True))
        matrix = np.array([np.outer(f.rows[first], np.isin(values[f.outcome], f.values)).ravel() for f in facts])
        known = LinearConstraint(matrix.astype(float), [f.low for f in facts], [f.high for f in facts])
        assert (known.lb <= matrix @ truth).all() and (matrix @ truth <= known.ub).all()
        sides = [np.ones(len(patterns)), *((column == value) for column in patterns.T for value in (0, 1))]
        groups = np.unique(np.vstack([np.eye(len(kinds)), *(fact.rows[first] for fact in facts)]), axis=0)
        secrets = np.unique([np.outer(group, side).ravel() for group in groups for side in sides], axis=0)
        secrets, pinned = secrets[(secrets @ truth > 0) & (secrets @ truth < K)], []
        while len(secrets):
            secret = secrets[0]
            for way in (-1, 1):  # another table that fits clears every count that differs in it
                other = milp(way * secret, constraints=known, integrality=1, bounds=Bounds(0, 1e5)).x.round()
                secrets = secrets[secrets @ other == secrets @ truth]
                if secret @ other != secret @ truth:
                    break
            else:
                who = self.frame.iloc[first[secret.argmax() // len(patterns)]][list(columns)]
                pinned.append((who.to_dict(), secret @ truth))
                secrets = secrets[1:]
        return pinned

    def _codes(self, name):
        """A code for each level. A number's groups are those of the facts."""
        x = self.frame[name]
        return x.isna() if x.nunique() > 2 and x.dtype.kind in "fi" else pd.factorize(x)[0]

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
                if feature == "(intercept)":
                    continue
                people = self.frame[feature].value_counts()
                shown = rows.filter(POSITIONS).to_numpy(float).ravel() if self.frame[feature].dtype.kind == "f" else []
                seen += [(name, feature, x) for x in shown if 0 < people.get(x, 0) < K and x != round(x, 1)]
        return seen

    def breaches(self, related=()):
        features = self.tables["columns"].query("role == 'feature'").feature
        pinned = [each for columns in (*((name,) for name in features), *related) for each in self.pinned(columns)]
        return pinned + self.small_counts() + self.rare_names() + self.own_values() + self.largest


READERS = {
    "outcomes": Recipient.outcome,
    "summary": Recipient.summary,
    "summary_by_outcome": Recipient.summary,
    "smd": Recipient.smd,
    "risk_curves": Recipient.risks,
    "shap_dependence": Recipient.dots,
    "cutoffs": Recipient.cutoff,
    "odds_ratios": Recipient.effects,
    "summary_by_exposure": Recipient.by_exposure,
    "summary_by_exposure_tests": Recipient.balance,
    "summary_by_exposure_groups": Recipient.arm,
    "regressions": Recipient.term,
    "regressions_contrasts": Recipient.term,
    "regressions_fits": Recipient.fit,
    "regressions_subgroups": Recipient.subgroup,
    **dict.fromkeys(("performance", "performance_pairs", "performance_subgroups"), Recipient.scored),
    "coefficients": Recipient.coefficient,
    "equation": Recipient.coefficient,
    "external_ranges": Recipient.outside,
}
