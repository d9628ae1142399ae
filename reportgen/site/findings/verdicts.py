"""The rules behind every verdict. Pages ask here, and print the figure that decided.

A report looks for associations in many ways, and each is a chance of a false one. So one test, that of each feature's
effect, has the 5% to itself. Any other test that would make a claim on its own must pass at a tenth of that. For a
category of many levels, that one test is of all its levels, and each level's own is a further one.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal

from scipy.special import chdtrc

from reportgen.results.report import Report, Row, Rows, Variable
from reportgen.site.findings.population import counted_as
from reportgen.site.wording import words

LEVEL, STRICT_LEVEL = 0.05, 0.005
Z, STRICT_Z = 1.96, 2.58
"""Standard errors to the end of a 95% interval, and of a 99% one."""
FEW = 100
"""Events, or people where the outcome has no events."""
LARGE_RATIO = 1.5
GOOD_SLOPE, GOOD_INTERCEPT = (0.8, 1.25), (-0.25, 0.25)
MANY_ASTRAY = 3
"""Of ten groups, so many miss their intervals about once in a hundred sound models."""
ALL_BUT_PERFECT = 0.99
"""A model that scores clearly above this may have a leak."""
PER_PARAMETER, INFLATED, LOST_SHARE = 10, 5, 0.05
"""Past these a regression gets a caution: events for each parameter, variance inflation, and people left out."""
SUBSTANTIAL_I2, FEW_SITES = 0.5, 5
CLEAR_RULE = (
    "A q-value is a p-value that allows for the number of features tested. An association is called clear where its "
    f"q is under {LEVEL}. A second look, such as the test of a feature’s curve or of one level among many, must "
    f"reach {STRICT_LEVEL}."
)
NOT_NONE = "The lack of a clear association does not show that there is none."
GRADES = ("poorly", "moderately well", "well", "very well")
Calibration = Literal["good", "off", "unsure"]
Skill = Literal["untested", "failed", "chance", "predicts"]


def is_clear(q: float | None, second_look: bool = False) -> bool:
    return q is not None and q < (STRICT_LEVEL if second_look else LEVEL)


def among_features(p: float, rising: Sequence[float]) -> float:
    """A q-value for one feature's test, from every feature's p-value. It is never below Benjamini and Hochberg's."""
    return min(p * len(rising) / bisect_right(rising, p), 1)


def judged_by(effect: Row) -> tuple[float | None, str]:
    """Its q-value; or its own p-value, where it is of a regression that was stated beforehand. With the letter."""
    return (effect.q_value, "q") if "q_value" in effect else (effect.p_value, "p")


def error(row: Row) -> float:
    """The standard error that a row's 95% interval stands for."""
    return math.inf if row.ci_low is None or row.ci_high is None else (row.ci_high - row.ci_low) / (2 * Z)


def exceeds(one: Row, other: Row) -> bool:
    """Whether one group's estimate is above another's by more than their intervals allow for."""
    if None in (one.ci_low, other.ci_high):
        return False
    return one.estimate - other.estimate > math.hypot(one.estimate - one.ci_low, other.ci_high - other.estimate)


def information(report: Report, outcome: Variable) -> float:
    """The count that limits what a study can tell: its events, or those without one if fewer, or else its people."""
    totals = report.totals(outcome)
    if totals.events is None:
        return totals.n or 0
    if words(outcome).two_groups and totals.n == totals.rows:
        return min(totals.events, totals.n - totals.events)
    return totals.events


def too_few(report: Report, outcome: Variable) -> str:
    """How a lack of evidence is put. A count is blamed only if it is small."""
    fewest, events = information(report, outcome), report.totals(outcome).events
    if fewest >= FEW:
        return "not enough data to tell"
    if events is None:
        return f"too few {counted_as(report)} to tell"
    return "too few events to tell" if fewest == events else f"too few {counted_as(report)} without the event to tell"


def leaves_room(outcome: Variable, low: float | None, high: float | None, people: float | None) -> bool:
    """Whether an effect's interval allows a large one. A difference has no such scale, so its people decide."""
    if low is None or high is None:
        return True
    return low < 1 / LARGE_RATIO or high > LARGE_RATIO if words(outcome).ratio else (people or FEW) < FEW


def skill(score: Row, squared_error: Row, chance: float, second_look: bool) -> Skill:
    """A model fails if its predictions are further from the truth than the test rows' own average is."""
    if score.estimate is None:
        return "untested"
    margin = 0 if score.ci_low is None else score.estimate - score.ci_low
    beats_chance = score.estimate - margin * (STRICT_Z / Z if second_look else 1) > chance
    # A model that ranks no better than chance is expected to err a little more than the average does.
    least_error = squared_error.estimate if beats_chance else squared_error.ci_low
    if None not in (least_error, squared_error.chance) and least_error > squared_error.chance:
        return "failed"
    return "predicts" if beats_chance else "chance"


def backwards(score: Row) -> bool:
    """Whether an AUC or a C-index is clearly under one half, which no recalibration should be asked to mend."""
    return score.metric in ("auc", "c_index") and score.ci_high is not None and score.ci_high < 0.5


def grade(score: Row, outcome: Variable) -> str | None:
    """How well a model predicts: the grades that its interval reaches as printed, unless they are three or more."""
    ends = (score.estimate, score.estimate) if score.ci_low is None else (score.ci_low, score.ci_high)
    low, high = (sum(round(end, 2) >= start for start in words(outcome).score.grades) for end in ends)
    return " to ".join(GRADES[low : high + 1]) if high - low < 2 else None


def better(score: Row, other: Row, difference: Row | None = None) -> bool:
    """Where the interval of their paired `difference` lies above 0; or without one, where the two do not meet."""
    if difference:
        return difference.ci_low is not None and difference.ci_low > 0
    return None not in (score.ci_low, other.ci_high) and score.ci_low > other.ci_high


def scores_differ(groups: Sequence[Row]) -> bool:
    """Whether a model's scores in separate groups vary by more than chance (Cochran's Q), as a second look."""
    known = [(row.estimate, error(row) ** -2) for row in groups if 0 < error(row) < math.inf]
    if len(known) < 2:
        return False
    mean = sum(score * weight for score, weight in known) / sum(weight for _, weight in known)
    spread = sum(weight * (score - mean) ** 2 for score, weight in known)
    return is_clear(chdtrc(len(known) - 1, spread), second_look=True)


def off_on_average(intercept: Row) -> bool:
    """Whether one of many groups has risks that are too high or too low, clearly and by enough to matter."""
    if intercept.estimate is None:
        return False
    return abs(intercept.estimate) > max(GOOD_INTERCEPT[1], STRICT_Z * error(intercept))


def groups_astray(groups: Rows) -> int:
    """Those whose prediction misses the observed interval, and by more than a twentieth of all predictions' range."""
    if not groups:
        return 0
    predicted = groups["x"]
    outside = (predicted < groups["ci_low"]) | (predicted > groups["ci_high"])
    return int((outside & (abs(predicted - groups["estimate"]) > (predicted.max() - predicted.min()) / 20)).sum())


def slope_calibration(slope: Row) -> Calibration:
    return _near(slope, 1, *GOOD_SLOPE)


def intercept_calibration(intercept: Row) -> Calibration:
    return _near(intercept, 0, *GOOD_INTERCEPT)


def _near(row: Row, ideal: float, low: float, high: float) -> Calibration:
    """Good where the interval lies within these limits; otherwise off only if it leaves out the ideal."""
    if row.ci_low is None:
        return "unsure"
    if row.ci_low >= low and row.ci_high <= high:
        return "good"
    return "unsure" if row.ci_low <= ideal <= row.ci_high else "off"


def mean_calibration(predicted: float | None, observed: Row) -> Calibration:
    """Where there is no intercept. A mean prediction can be shown to be off, but not to be good."""
    if predicted is None or observed.ci_low is None:
        return "unsure"
    return "unsure" if observed.ci_low <= predicted <= observed.ci_high else "off"


def calibration(slope: Row, intercept: Row) -> Calibration:
    """The worse of the two verdicts."""
    both = {slope_calibration(slope), intercept_calibration(intercept)}
    return "off" if "off" in both else "unsure" if "unsure" in both else "good"
