"""Releases that are a few people apart, and so reveal those people by subtraction.

A release holds no rows, so this is judged from its tables. A count that differs by k proves that k people differ.
Where no count does, each feature whose numbers differ casts a vote: does it look like the same people but for a few,
or like other people? One recoded column thus cannot hide a small change in the rest. Within one study, only proof
counts as a vote for other people, wherever the bins allow one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Literal

import numpy as np

from reportgen.errors import InputError
from reportgen.privacy.grouping import MERGED_LEVELS
from reportgen.releases.store.archive import Release
from reportgen.releases.store.shifts import least_shift
from reportgen.results.gated import Results
from reportgen.results.report import Report, Row

Distance = Literal["same", "near", "apart"]
COHORT_TABLES = ("outcomes", "sites")
TABLES = (*COHORT_TABLES, "columns", "summary", "risk_curves", "odds_ratios", "slopes")
MOST_VOTES = 40
COUNTS = ("n", "events", "missing", "exposed")


@dataclass(frozen=True)
class Cohort:
    """The people behind one outcome of a study, or of one site in a pooled study."""

    report: Report
    about: Row

    @property
    def name(self) -> str:
        return self.about.get("site") or self.report.about.name

    @property
    def data(self) -> str:
        return self.about.get("data_sha256") or self.report.about.data_sha256

    def rows(self, table: str, feature: str) -> list[Row]:
        equal = {"site": self.about.site} if "site" in self.about else {}
        if equal and table not in self.report.results.tables:
            return []
        if table in ("odds_ratios", "slopes"):
            equal["adjusted"] = False
        return list(self.report.rows(table, outcome=self.about.outcome, feature=feature, **equal))

    def exact_bins(self, feature: str) -> list[Row]:
        """A number's bins if they hold just the measured people, one row each, and else none."""
        bins = [row for row in self.rows("risk_curves", feature) if not row.unmeasured]
        measured = [row.n for row in self.rows("summary", feature) if row.missing is not None]
        ranged = "range" in self.report.study.get("features", {}).get(feature, {})
        if ranged or self.about.rows != self.about.n or any(row.approximate or None in (row.n, row.x) for row in bins):
            return []
        return bins if measured == [sum(row.n for row in bins)] else []


def cohorts(report: Report) -> list[Cohort]:
    return [Cohort(report, row) for row in report.rows("sites" if report.about.kind == "pooled" else "outcomes")]


def refuse_near_twins(new: Sequence[Results], staying: Sequence[Release]) -> None:
    """Among the studies of one build, and between them and the releases that stay in the site."""
    reports = [Report(results) for results in new]
    for report in (report for report in reports if report.about.min_cell > 1):
        for other in (other for other in reports if other is not report):
            _refuse(report, other, f'the study "{other.about.name}"')
        for release in staying:
            # Totals part most pairs, which spares reading the larger tables.
            totals = Report(release.results(COHORT_TABLES))
            if _candidates(totals, report, max(report.about.min_cell, totals.about.min_cell)):
                _refuse(report, Report(release.results(TABLES)), str(release.path))


def _refuse(new: Report, other: Report, where: str) -> None:
    k = max(new.about.min_cell, other.about.min_cell)
    if distance(other, new, k) == "near":
        raise InputError(
            f'This build of "{new.about.name}" appears to differ from {where} by fewer than {k} people, whom a reader '
            "of both could reveal by subtraction. Build into another site with --out and share only one, move the "
            f"other out of this site, or wait until at least {k} people differ. For a site that stays private, set "
            "min_cell = 1 under [privacy]."
        )


def distance(old: Report, new: Report, k: int) -> Distance:
    found = {_distance(*pair, k) for pair in _candidates(old, new, k)}
    return "near" if "near" in found else "same" if "same" in found else "apart"


def _candidates(old: Report, new: Report, k: int) -> list[tuple[Cohort, Cohort]]:
    """Pairs whose totals do not already prove them apart."""
    pairs = list(product(cohorts(old), cohorts(new)))
    pairs = [(a, b) for a, b in pairs if a.about.outcome == b.about.outcome] or pairs
    return [(a, b) for a, b in pairs if a.about.n and b.about.n and _gap(a.about, b.about, _alike(a, b)) < k]


def _alike(a: Cohort, b: Cohort) -> bool:
    return (a.about.outcome, a.about.event) == (b.about.outcome, b.about.event)


def _gap(a: Row, b: Row, outcome: bool) -> float:
    """The least number of people that must differ between two rows of counts."""
    counts = [key for key in (COUNTS if outcome else ("n", "missing")) if None not in (a.get(key), b.get(key))]
    return max((abs(a[key] - b[key]) for key in counts), default=0)


def _distance(a: Cohort, b: Cohort, k: int) -> Distance:
    totals = _gap(a.about, b.about, _alike(a, b))
    same_file = bool(a.data) and a.data == b.data
    if same_file and not totals and _filters(a) == _filters(b):
        return "same"
    if same_file and a.about.n != b.about.n and _alike(a, b) and _nested(_filters(a), _filters(b)):
        return "near"
    common = [name for name in a.report.features if name in b.report.features]
    related, votes = a.name == b.name, []
    # Two small studies of one design can look alike by chance, so strangers need a clearer vote.
    most_against = 0.5 if related else 0.15
    for vote in islice(_votes(a, b, common, k), MOST_VOTES):
        votes.append(vote)
        if votes.count(False) > most_against * MOST_VOTES:
            break
    if related and a.about.n == b.about.n and _numbers_shifted(a, b, common, k):
        return "apart"
    if votes:
        return "near" if votes.count(False) <= most_against * len(votes) else "apart"
    if totals:
        return "near" if common or related or same_file else "apart"
    return "same" if common else "apart"


def _filters(cohort: Cohort) -> list[object]:
    return cohort.report.study.get("data", {}).get("keep", [])


def _nested(a: list[object], b: list[object]) -> bool:
    return all(rule in b for rule in a) or all(rule in a for rule in b)


def _numbers_shifted(a: Cohort, b: Cohort, features: list[str], k: int) -> bool:
    """Whether most numbers prove other people, and several do. In a small study, levels' counts seldom can."""
    numbers = [name for name in features if a.report.features[name].kind == "number"][:MOST_VOTES]
    proofs = sum((_shift(a, b, name) or 0) >= k for name in numbers)
    return proofs > max(len(numbers) / 2, 1)


def _shift(a: Cohort, b: Cohort, feature: str) -> float | None:
    old, new = a.exact_bins(feature), b.exact_bins(feature)
    return least_shift(old, new, _alike(a, b)) if old and new else None


def _votes(a: Cohort, b: Cohort, features: list[str], k: int) -> Iterator[bool]:
    """For each feature whose numbers differ, whether a few people could account for that."""
    outcome = _alike(a, b)
    effects = "odds_ratios" if a.about.kind == "binary" else "slopes"
    for feature in features:
        bins = a.rows("risk_curves", feature), b.rows("risk_curves", feature)
        summaries = _matched(a.rows("summary", feature), b.rows("summary", feature))
        fits = _matched(a.rows(effects, feature), b.rows(effects, feature)) if outcome else []
        groups = _matched(*bins)
        moved = [pair for pair in groups if outcome and _differ(*pair)]
        if not (moved or any(_differ(*pair) for pair in summaries + fits)):
            continue
        # One person leaves one group and joins another; a group whose mean outcome moved holds someone who differs.
        moves = sum(max(_gap(*pair, outcome), outcome and _differ(*pair)) for pair in groups)
        if moves > 2 * (k - 1) or any(_gap(*pair, outcome) >= k for pair in summaries + fits + groups):
            yield False
        elif a.report.features[feature].kind != "number":
            yield True
        elif (shift := _shift(a, b, feature)) is not None and (shift >= k or a.name == b.name):
            yield shift < k
        else:
            old, new = ([row for row in rows if row.x is not None] for rows in bins)
            found = _same_bins(old, new, outcome, a.name == b.name, k)
            yield _same_moments(summaries, fits, k) if found is None else found


def _matched(old: list[Row], new: list[Row]) -> list[tuple[Row, Row]]:
    """Exact rows that are about the same bin, level or comparison."""

    def keyed(rows: list[Row]) -> dict[object, Row]:
        exact = (row for row in rows if row.estimate is not None and not row.approximate)
        return {
            tuple(map(row.get, ("level", "x_low", "x_high", "reference", "per", "fit"))): row
            for row in exact
            if MERGED_LEVELS not in (row.level, row.get("reference"))
        }

    after = keyed(new)
    return [(row, after[key]) for key, row in keyed(old).items() if key in after]


def _differ(old: Row, new: Row) -> bool:
    noise = 1e-5 * old.se if old.se else 1e-11 * max(abs(old.estimate), old.sd or 0)
    value = "coef" if old.se else "estimate"
    return abs(old[value] - new[value]) > noise or _gap(old, new, True) > 0


def _same_bins(old: list[Row], new: list[Row], outcome: bool, related: bool, k: int) -> bool | None:
    """Whether a number's bins seem to hold the same people, though edges move when anyone comes or goes."""
    before, after = ({value for row in rows for value in (row.x, row.x_high)} for rows in (old, new))
    shared = len(before & after) / max(min(len(before), len(after)), 1)
    if shared >= 0.6 or not outcome or (before and after and not shared and not related):
        return shared >= 0.4
    pairs = [(a, b) for a, b in zip(old, new, strict=False) if a.n and None not in (a.ci_low, b.ci_low)]
    if len(old) != len(new) or len(pairs) < 4:
        return None
    change = sum((a.estimate - b.estimate) ** 2 for a, b in pairs)
    if change == 0:
        return shared > 0  # otherwise everyone's value was rescaled
    # Between other people, squared changes come to about 0.13 of the squared intervals; a few people give far less.
    return change < sum((a.ci_high - a.ci_low) ** 2 * min(0.3 * k / a.n, 0.04) for a, _ in pairs)


def _same_moments(summaries: list[tuple[Row, Row]], fits: list[tuple[Row, Row]], k: int) -> bool:
    """For want of bins. One person moves a quartile by one place, and a coefficient by its error over the root of n."""
    for a, b in summaries:
        if a.n and None not in (a.q1, a.q3, a.median, b.q1, b.q3, b.median):
            moved = np.mean([abs(a[key] - b[key]) for key in ("q1", "median", "q3")])
            if 0 < moved < (a.q3 - a.q1) * k / a.n:
                return True
    return any(abs(a.coef - b.coef) < (a.se or 0) * k / (a.n or 1) ** 0.5 for a, b in fits)
