"""What a model of an outcome predicts, and how its predictions are scored. A prediction is one number per row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from reportgen.outcomes.outcome import Outcome
from reportgen.stats.arrays import Array, at_rows
from reportgen.stats.calibration import calibration_intercept, calibration_slope
from reportgen.stats.comparing import average_precision_per_row, margin_and_df
from reportgen.stats.metrics import auc_per_row, mean_interval, row_loss, weighted

Loss = Literal["log_loss", "mse", "poisson_deviance"]


@dataclass(frozen=True)
class Target:
    """What a prediction is compared with in each row, and how much that row counts."""

    y: Array
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array | slice) -> Target:
        return Target(self.y[rows], at_rows(self.weights, rows))

    @property
    def mean(self) -> float:
        return float(np.average(self.y, weights=self.weights))

    @property
    def signal(self) -> Array:
        """Values that follow the target and need no weights, by which to order levels and to screen features."""
        return self.y if self.weights is None else self.weights * (self.y - self.mean)

    def losses(self, metric: str, predictions: Array) -> Array:
        """Values per row whose plain mean is the weighted loss, for `mean_interval`. The AUC counts as its negative."""
        if metric == "auc":
            return -auc_per_row(self.y, predictions, self.weights)
        return weighted(row_loss(metric, self.y, predictions), self.weights)


class Estimate(NamedTuple):
    estimate: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    chance: float = np.nan
    """What a model scores that gives all the test rows one prediction."""


class Ranks(NamedTuple):
    """Values that order the rows across all folds, as `Tested.predictions` and `Tested.explained` do within one."""

    predictions: Array
    explained: Array


@dataclass(frozen=True)
class Tested:
    """The test rows of every fold, with their predictions."""

    outcome: Outcome
    target: Target
    predictions: Array
    explained: Array
    """The predictions that explanations describe. They differ only where another event competes."""
    fold: Array
    clusters: Array | None = None
    weights: Array | None = None
    """The rows' own. The target's may also allow for time or censoring."""
    widening: float = 1.0
    """By how much the folds' dependence widens an interval of the model's skill."""
    ranks: Ranks | None = None
    """Where they are given, all the rows are ranked at once."""
    site: Array | None = None
    """Where sites are left out in turn, every model is ranked within them, so that none gains by telling them apart."""
    of_column: bool = False
    """It is a column of the table that is scored, whose AUC readers will check with DeLong's own interval."""

    def take(self, rows: Array) -> Tested:
        """Some of the rows, by position."""
        outcome, weights = self.outcome.take(rows), at_rows(self.weights, rows)
        return replace(
            self,
            outcome=outcome,
            target=outcome.kind.scoring.target(outcome, weights),
            predictions=self.predictions[rows],
            explained=self.explained[rows],
            fold=self.fold[rows],
            clusters=at_rows(self.clusters, rows),
            weights=weights,
            site=at_rows(self.site, rows),
            ranks=self.ranks and Ranks(*(each[rows] for each in self.ranks)),
        )

    def ranked(self, score: Callable[[Array, Ranks], Array]) -> Array:
        """Values per row, from a `score` of (rows, their order).

        Within folds. Ranking one fold's predictions against another's puts a weak model's share below chance.
        """
        values, within = np.empty(len(self.fold)), self.ranked_within
        for rows in (np.flatnonzero(within == each) for each in np.unique(within)):
            values[rows] = score(rows, Ranks(*(each[rows] for each in self.order)))
        return values

    @property
    def order(self) -> Ranks:
        return self.ranks or Ranks(self.predictions, self.explained)

    @property
    def ranked_within(self) -> Array:
        """A code that the rows share which are ranked against each other."""
        if self.site is not None:
            return self.site
        return np.zeros_like(self.fold) if self.ranks else self.fold

    def areas(self) -> Array:
        return self.ranked(lambda rows, order: -self.target[rows].losses("auc", order.predictions))

    def shares_explained(self, metric: str) -> Array:
        """1 - loss / the loss of guessing the mean. By the delta method, since the second is uncertain too."""
        errors = self.target.losses(metric, self.predictions)
        spread = self.target.losses(metric, np.full(len(errors), self.target.mean))
        if np.ptp(self.target.y) == 0:
            return np.full(len(errors), np.nan)
        left = errors.mean() / spread.mean()
        return 1 - left - (errors - left * spread) / spread.mean()

    def margin(self, metric: str, per_row: Array, known: Array) -> tuple[float, float]:
        """Half the 95% interval of the `known` values' mean, before any widening, and its degrees of freedom."""
        classes = self.target.y[known] if metric == "auc" and self.target.weights is None else None
        return margin_and_df(per_row[known], at_rows(self.clusters, known), classes)

    def positive(self, per_row: Array, chance: float = np.nan) -> Estimate:
        """A mean that cannot be negative, with its interval formed on the log scale."""
        mean, _, high = mean_interval(per_row, self.clusters)
        factor = np.exp((high - mean) / mean) if mean > 0 else 1.0
        return Estimate(mean, mean / factor, mean * factor, chance)

    def loss(self, metric: str, guess: float) -> Estimate:
        """Beside the loss of guessing one value for everyone."""
        guessed = self.target.losses(metric, np.full(len(self.target), guess))
        return self.positive(self.target.losses(metric, self.predictions), guessed.mean())

    def share_explained(self, metric: str) -> Estimate:
        shares = self.shares_explained(metric)
        if np.isnan(share := shares.mean()):
            return Estimate(chance=0.0)
        _, least, most, _ = self.positive(1 - share - self.widening * (shares - share))
        return Estimate(share, 1 - most, 1 - least, 0.0)

    def observed_expected(self, weights: Array | None) -> Estimate:
        """`weights` are the predictions'. Every row has a prediction, so those need not allow for censoring."""
        observed, expected = weighted(self.target.y, self.target.weights), weighted(self.predictions, weights)
        ratio = observed.mean() / expected.mean() if expected.mean() > 0 else np.nan
        return self.positive(ratio + (observed - ratio * expected) / expected.mean())

    def share(self, metric: str, per_row: Array, units: int, chance: float = 0.5) -> Estimate:
        """A score from 0 to 1, such as the share of pairs in the right order. `units` of those are independent."""
        known = ~np.isnan(per_row)
        if not known.any():
            return Estimate(chance=chance)
        share = float(per_row[known].mean())
        if 1e-12 < share < 1 - 1e-12:
            margin = self.widening * self.margin(metric, per_row, known)[0]
            if self.of_column and 2 * margin < min(share, 1 - share):  # nearer an end, it would cover too seldom
                return Estimate(share, share - margin, share + margin, chance)
            margin /= share * (1 - share)
            return Estimate(share, expit(logit(share) - margin), expit(logit(share) + margin), chance)
        # With no pair out of order there is no spread. The limit is the share at which that happens 1 time in 40.
        limit = 0.025 ** (1 / max(units, 1))
        return Estimate(1.0, limit, 1.0, chance) if share > 0.5 else Estimate(0.0, 0.0, 1 - limit, chance)

    def units(self, rows: Array) -> int:
        """How many independent units these rows hold."""
        return int(np.count_nonzero(rows) if self.clusters is None else np.unique(self.clusters[rows]).size)


class Scoring:
    """For an outcome that is predicted by its mean."""

    loss: Loss = "mse"
    """What models minimise, and the first measure of a feature's importance."""
    metrics: tuple[str, ...] = ("r2", "mse", "mae")
    """The rows of the performance table."""
    importance_metrics: tuple[str, ...] = ("mse", "mae")
    """What permutation importance can measure."""
    usual_importance_metrics: tuple[str, ...] = ("mse",)
    hazards = False
    """A model with a Poisson loss learns the hazard over all follow-up, in place of the target."""

    @property
    def gives_risks(self) -> bool:
        return self.loss == "log_loss"

    def target(self, outcome: Outcome, weights: Array | None) -> Target:
        return Target(outcome.values, weights)

    def per_row(self, tested: Tested) -> dict[str, Array]:
        """For the metrics on which two models are compared: values whose mean it is, and whose spread is its error."""
        losses = {metric: tested.target.losses(metric, tested.predictions) for metric in ("mse", "mae")}
        return {"r2": tested.shares_explained("mse"), **losses}

    def scores(self, tested: Tested) -> dict[str, Estimate]:
        target = tested.target
        if target.weights is None:
            median = np.median(target.y)
        else:
            median = np.quantile(target.y, 0.5, weights=target.weights, method="inverted_cdf")
        return {
            "r2": tested.share_explained("mse"),
            "mse": tested.loss("mse", target.mean),
            "mae": tested.loss("mae", float(median)),
        }


class RiskScoring(Scoring):
    """For an outcome that is predicted by a risk."""

    loss: Loss = "log_loss"
    metrics: tuple[str, ...] = (
        "auc",
        "auprc",
        "log_loss",
        "brier",
        "calibration_slope",
        "calibration_intercept",
        "observed_expected",
    )
    importance_metrics = ("log_loss", "auc", "brier", "accuracy")
    usual_importance_metrics = ("log_loss", "auc")

    def per_row(self, tested: Tested) -> dict[str, Array]:
        losses = {metric: tested.target.losses(metric, tested.predictions) for metric in ("log_loss", "brier")}
        return {"auc": tested.areas(), **losses}

    def scores(self, tested: Tested) -> dict[str, Estimate]:
        target, risks = tested.target, tested.predictions
        fewer = min(tested.units(target.y == side) for side in (0, 1))
        order = tested.order.predictions
        slopes = calibration_slope(target.y, risks, tested.fold, target.weights)
        slope, low, high = mean_interval(slopes, tested.clusters)
        margin = tested.widening * (high - low) / 2
        intercepts = calibration_intercept(target.y, risks, target.weights)
        return {
            "auc": tested.share("auc", tested.areas(), fewer),
            "auprc": tested.share(
                "auprc", average_precision_per_row(target.y, order, target.weights), fewer, target.mean
            ),
            "log_loss": tested.loss("log_loss", target.mean),
            "brier": tested.loss("brier", target.mean),
            "calibration_slope": Estimate(slope, slope - margin, slope + margin, 0.0),
            "calibration_intercept": Estimate(*mean_interval(intercepts, tested.clusters)),
            "observed_expected": tested.observed_expected(tested.weights),
        }
