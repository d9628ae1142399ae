"""What a pooled study says: each comparison across the sites, and the sentences about them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from reportgen.results.report import Report, Row, Rows, Variable, per_report
from reportgen.site import formats
from reportgen.site.findings.effects import contrast, effect_rows, effect_text, step_of, z_of
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import quality_text
from reportgen.site.findings.verdicts import FEW_SITES, SUBSTANTIAL_I2, better, is_clear, judged_by
from reportgen.site.wording import value_text, words

MOST_FEATURES = 6
HETEROGENEITY = "I² is the share of the differences between sites that goes beyond chance; above 50% is substantial."


@dataclass(frozen=True)
class Comparison:
    """One feature, or one of its levels, at every site."""

    feature: Variable
    outcome: Variable
    pooled: Row
    rows: Rows
    step: float | None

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
        return [row for row in (*self.given, self.pooled) if row.coef is not None]

    def text(self, row: Row) -> str:
        return effect_text(row, self.outcome, self.step)

    @property
    def prediction(self) -> Row:
        return at_new_site(self.pooled)

    @property
    def sites_text(self) -> str:
        return f"{len(self.given)} of {len(self.sites)}"

    @property
    def prediction_text(self) -> str:
        return self.text(self.prediction).partition("(")[2].removesuffix(")")

    @property
    def clear(self) -> bool:
        return is_clear(judged_by(self.pooled)[0])

    @property
    def clear_at_each_of_few(self) -> bool:
        """With few sites, even results that all agree leave their average unsure."""
        alike = all(is_clear(row.p_value) and row.coef * self.pooled.coef > 0 for row in self.given)
        return alike and len(self.given) < FEW_SITES

    @property
    def contrast(self) -> str:
        return contrast(self.pooled, self.feature, self.step)

    @property
    def name(self) -> str:
        return self.feature.label if self.pooled.level is None else f"{self.feature.label}: {self.contrast}"


@per_report
def comparisons(report: Report, outcome: Variable, adjusted: bool = False) -> list[Comparison]:
    """The clearest first."""
    every = []
    for row in effect_rows(report, outcome, site=None, adjusted=adjusted):
        rows = effect_rows(report, outcome, feature=row.feature, level=row.level, adjusted=adjusted)
        every.append(Comparison(report.features[row.feature], outcome, row, rows, step_of(report, row.feature)))
    return sorted(every, key=lambda each: (each.pooled.coef is None, each.pooled.p_value or 0, -z_of(each.pooled)))


def finding(report: Report, each: Comparison) -> Finding:
    feature, pooled, said = each.feature, each.pooled, words(each.outcome)
    link = report.href(feature.name)
    if pooled.coef is None:
        who = f"Only {each.given[0].site}" if each.given else "No site"
        return Finding(f"{each.name} could not be pooled.", f"{who} gave an estimate.", link)
    way = f"{'higher' if pooled.coef > 0 else 'lower'} {said.compared}"
    against = [row.site for row in each.given if row.coef * pooled.coef < 0]
    count = len(each.given)
    if each.clear and pooled.level is None:
        headline = f"{feature.label}: higher values are associated with {way}."
    elif each.clear:
        headline = f"{feature.label}: “{pooled.level}” is associated with {way} than “{pooled.reference}”."
    elif each.clear_at_each_of_few:
        headline = f"{each.name} points to {way} at each site, but there are too few sites to tell in general."
    else:
        headline = f"{each.name} shows no clear association across the sites."
    step = f" {each.contrast}" if pooled.level is None else ""
    number = f"Pooled {said.effect.lower()} {each.text(pooled)}{step}, {formats.p_value(*judged_by(pooled))}"
    source = f"all {count}" if not each.absent and count > 2 else each.sites_text
    if pooled.i2 <= SUBSTANTIAL_I2:
        agreement = "They do not clearly disagree"
    elif against:
        points = "points" if len(against) == 1 else "point"
        agreement = f"They differ, and {formats.listed(against, 3)} {points} the other way"
    else:
        agreement = "They agree on the direction, but not on the size"
    detail = formats.sentences(
        f"{number}, from {source} sites. {agreement} (I²\u00a0{i2_text(pooled)}).",
        each.prediction and f"At a new site, expect {each.prediction_text}.",
    )
    return Finding(headline, detail, link)


def findings(report: Report, outcome: Variable) -> list[Finding]:
    strongest: dict[str, Comparison] = {}
    for each in comparisons(report, outcome):
        if each.pooled.coef is not None:
            strongest.setdefault(each.feature.name, each)
    clear = [each for each in strongest.values() if each.clear]
    leads = clear + [each for each in strongest.values() if not each.clear and each.clear_at_each_of_few]
    items = [finding(report, each) for each in leads[:MOST_FEATURES] or list(strongest.values())[:3]]
    if len(strongest) > len(items):
        features = formats.counted(len(strongest), "pooled feature")
        headline = f"{formats.count(len(clear)) if clear else 'None'} of the {features} showed a clear association."
        items.append(Finding(headline, "That allows for the number of comparisons made.", "features.html"))
    return [*items, *filter(None, [_performance(report, outcome)])]


def scores(report: Report, outcome: Variable) -> Rows:
    """The sites' own models' main score at each site, and then pooled, where `site` is null."""
    return report.rows("performance", outcome=outcome.name, metric=words(outcome).score.metric, digest=None).estimated


def _performance(report: Report, outcome: Variable) -> Finding | None:
    rows = sorted(scores(report, outcome), key=lambda row: row.estimate)
    models = [row for row in rows if row.kind != "score"]
    # A score speaks only where no site has a model, and then it is one score at every site.
    score = rows[-1].model if rows and not models else None
    best = {row.site: row for row in models or rows if score in (None, row.model)}
    pooled = best.pop(None, None)
    if len(best) < 2:
        return None
    low, *_, high = sorted(best.values(), key=lambda row: row.estimate)
    ends = " to ".join(f"{formats.fixed(row.estimate, 2)} at {row.site}" for row in (low, high))
    held_out = "" if score else ", on rows that the models were not trained on"
    detail = formats.sentences(
        f"{words(outcome).score.name} runs from {ends}{held_out}.",
        pooled and f"Pooled, it is {quality_text(pooled)}.",
    )
    if better(high, low):
        subject = f"The score “{score}” predicts" if score else "Models predict"
        headline = f"{subject} better at some sites than at others."
    else:
        headline = (
            f"The score “{score}” is not clearly best at any site." if score else "No site’s model is clearly the best."
        )
    return Finding(headline, detail, "performance.html")


def cautions(report: Report, outcome: Variable) -> list[Finding]:
    sites, items = report.rows("sites", outcome=outcome.name), []
    if len(sites) < FEW_SITES:
        detail = "With so few, the differences between sites are poorly known, and pooled intervals are wide."
        items.append(Finding(f"There are only {len(sites)} sites.", detail))
    ranked, observed = list(sites.estimated.largest(len(sites))), words(outcome).observed
    alike = report.totals(outcome).estimate is not None  # not so where the sites' horizons differ
    if alike and len(ranked) > 1 and ranked[0].events is not None and ranked[0].estimate > 2 * ranked[-1].estimate:
        ends = " to ".join(f"{value_text(observed, row.estimate)} at {row.site}" for row in (ranked[-1], ranked[0]))
        items.append(Finding("The sites’ populations differ.", f"{outcome.label} runs from {ends}."))
    gaps: dict[str, set[str]] = {}
    for each in comparisons(report, outcome):
        for row in each.absent:
            gaps.setdefault(row.site, set()).add(each.feature.name)
    if gaps:
        worst = sorted(gaps, key=lambda site: -len(gaps[site]))
        names = formats.listed([f"{site} ({formats.counted(len(gaps[site]), 'feature')})" for site in worst], 5)
        detail = f"Some estimates are withheld or absent at {names}. The table of features says which."
        items.append(Finding("Not every site contributes to every estimate.", detail, "features.html"))
    if open_sites := [row.site for row in sites if row.min_cell == 1]:
        items.append(Finding(f"Small-cell protection was off at {formats.listed(open_sites)}."))
    return items


def i2_text(pooled: Row) -> str:
    return formats.percent(pooled.i2, 0)


def at_new_site(pooled: Row) -> Row:
    """The pooled row with the range for a new site as its interval. Empty with too few sites."""
    low, high = pooled.prediction_low, pooled.prediction_high
    return Row() if None in (low, high) else Row(pooled, ci_low=low, ci_high=high)
