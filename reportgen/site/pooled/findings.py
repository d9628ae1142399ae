"""What a pooled study says: each comparison across the sites, and the sentences about them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.results.report import Report, Row, Rows, Variable, per_report
from reportgen.site import formats
from reportgen.site.findings.evidence import FALSE_DISCOVERY_RATE, contrast, effect_name, effect_rows, effect_text, z_of
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import metric_name

MOST_FEATURES = 6
SUBSTANTIAL = 0.5
FEW_SITES = 5
HETEROGENEITY = "I² is the share of the differences between sites that goes beyond chance; above 50% is substantial."


@dataclass(frozen=True)
class Comparison:
    """One feature, or one of its levels, at every site."""

    feature: Variable
    outcome: Variable
    pooled: Row
    rows: Rows

    @cached_property
    def sites(self) -> list[Row]:
        return [row for row in self.rows if row.site is not None]

    @property
    def given(self) -> list[Row]:
        return [row for row in self.sites if row.coef is not None]

    @property
    def absent(self) -> list[Row]:
        return [row for row in self.sites if row.coef is None]

    @property
    def shown(self) -> list[Row]:
        """The sites' rows and the pooled, all by one interquartile range: per unit they can be too near 1 to read."""
        return [Row(row, iqr=self.pooled.iqr) for row in (*self.given, self.pooled) if row.coef is not None]

    @cached_property
    def texts(self) -> list[str]:
        return [effect_text(row, self.outcome, by_iqr=True) for row in self.shown]

    @property
    def clear(self) -> bool:
        return self.pooled.q_value is not None and self.pooled.q_value < FALSE_DISCOVERY_RATE

    @property
    def name(self) -> str:
        return self.feature.label if self.pooled.level is None else f"{self.feature.label}: {self.step()}"

    def step(self, by_iqr: bool = False) -> str:
        return contrast(self.pooled, self.feature, by_iqr)


@per_report
def comparisons(report: Report, outcome: Variable, adjusted: bool = False) -> list[Comparison]:
    """The clearest first."""
    found = [
        Comparison(report.features[row.feature], outcome, row, effect_rows(report, outcome, **about))
        for row in effect_rows(report, outcome, site=None, adjusted=adjusted)
        for about in [{"feature": row.feature, "level": row.level, "adjusted": adjusted}]
    ]
    return sorted(found, key=lambda each: -z_of(each.pooled))


def finding(report: Report, each: Comparison) -> Finding:
    feature, outcome, pooled = each.feature, each.outcome, each.pooled
    link = report.href(feature.name)
    if pooled.coef is None:
        who = f"Only {each.given[0].site}" if each.given else "No site"
        return Finding(f"{each.name} could not be pooled.", f"{who} gave an estimate.", link)
    way = f"{'higher' if pooled.coef > 0 else 'lower'} {'odds' if outcome.binary else outcome.label}"
    if not each.clear:
        headline = f"{each.name} shows no clear association across the sites."
    elif pooled.level is None:
        headline = f"{feature.label}: higher values are associated with {way}."
    else:
        headline = f"{feature.label}: “{pooled.level}” is associated with {way} than “{pooled.reference}”."
    step = f" {each.step(by_iqr=True)}" if pooled.level is None else ""
    number = f"Pooled {effect_name(outcome).lower()} {effect_text(pooled, outcome, by_iqr=True)}{step}"
    count = len(each.given)
    source = f"all {count}" if not each.absent and count > 2 else f"{count} of {len(each.sites)}"
    against = [row.site for row in each.given if row.coef * pooled.coef < 0]
    if pooled.i2 <= SUBSTANTIAL:
        agreement = "They do not clearly disagree"
    elif against:
        agreement = (
            f"They differ, and {formats.listed(against, 3)} {'points' if len(against) == 1 else 'point'} the other way"
        )
    else:
        agreement = "They agree on the direction, but not on the size"
    return Finding(
        headline, f"{number}, from {source} sites. {agreement} (I²\u00a0{formats.percent(pooled.i2, 0)}).", link
    )


def findings(report: Report, outcome: Variable) -> list[Finding]:
    strongest: dict[str, Comparison] = {}
    for each in comparisons(report, outcome):
        if each.pooled.coef is not None:
            strongest.setdefault(each.feature.name, each)
    clear = [each for each in strongest.values() if each.clear]
    found = [finding(report, each) for each in clear[:MOST_FEATURES] or list(strongest.values())[:3]]
    if len(strongest) > len(found):
        features = formats.counted(len(strongest), "pooled feature")
        headline = f"{formats.count(len(clear)) if clear else 'None'} of the {features} showed a clear association."
        found.append(Finding(headline, "That allows for the number of comparisons made.", "features.html"))
    return [*found, *filter(None, [_performance(report, outcome)])]


def scores(report: Report, outcome: Variable) -> Rows:
    return report.rows("performance", outcome=outcome.name, metric="auc" if outcome.binary else "r2").estimated


def _performance(report: Report, outcome: Variable) -> Finding | None:
    best = {row.site: row for row in sorted(scores(report, outcome), key=lambda row: row.estimate)}
    if len(best) < 2:
        return None
    low, *_, high = sorted(best.values(), key=lambda row: row.estimate)
    ends = " to ".join(f"{formats.fixed(row.estimate, 2)} at {row.site}" for row in (low, high))
    detail = f"{metric_name(low.metric)} runs from {ends}, on rows that the models were not trained on."
    differ = None not in (low.ci_high, high.ci_low) and low.ci_high < high.ci_low
    headline = (
        "Models predict better at some sites than at others." if differ else "No site’s model is clearly the best."
    )
    return Finding(headline, detail, "performance.html")


def cautions(report: Report, outcome: Variable) -> list[Finding]:
    every, sites, found = comparisons(report, outcome), report.rows("sites", outcome=outcome.name), []
    if len(sites) < FEW_SITES:
        detail = "With so few, the differences between sites are poorly known, and pooled intervals may be too narrow."
        found.append(Finding(f"There are only {len(sites)} sites.", detail))
    risks = sites.estimated.largest(len(sites))
    if outcome.binary and len(risks) > 1 and risks["estimate"][0] > 2 * risks["estimate"][-1]:
        ends = " to ".join(f"{formats.percent(row.estimate)} at {row.site}" for row in risks.where(np.array([-1, 0])))
        found.append(Finding("The sites’ populations differ.", f"{outcome.label} runs from {ends}."))
    gaps: dict[str, set[str]] = {}
    for each in every:
        for row in each.absent:
            gaps.setdefault(row.site, set()).add(each.feature.name)
    if gaps:
        worst = sorted(gaps, key=lambda site: -len(gaps[site]))
        names = formats.listed([f"{site} ({formats.counted(len(gaps[site]), 'feature')})" for site in worst], 5)
        detail = f"Some estimates are withheld or absent at {names}. Each feature’s page says which, and why."
        found.append(Finding("Not every site contributes to every estimate.", detail, "features.html"))
    if open_sites := [row.site for row in sites if row.min_cell == 1]:
        found.append(Finding(f"Small-cell protection was off at {formats.listed(open_sites)}."))
    return found
