"""What a kind of outcome says about itself. The defaults treat it as a quantity, summarised by its mean."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from reportgen.outcomes.outcome import Outcome
from reportgen.outcomes.reading import Source
from reportgen.outcomes.scoring import Scoring
from reportgen.outcomes.tally import Sums, Tally, end_to_end, sizes_if_alike
from reportgen.outcomes.words import Words
from reportgen.results.report import Variable
from reportgen.stats.arrays import Array
from reportgen.stats.cox import Drift
from reportgen.stats.inference import Effect, critical, no_effect
from reportgen.stats.regression import Fitted, NotEstimable, centred_and_scaled, independent_terms, linear

EXTREME_SHARE = 0.01
MOST_LEVELS = 200
"""Past this, a design with a term per level is too large."""
TOO_MANY_LEVELS = f"It has more than {MOST_LEVELS} levels; group them into fewer to get this estimate."
ONE_CLUSTER = "One side of this comparison lies within a single cluster, so it cannot be told apart from that cluster."


class Kind(ABC):
    name: str
    """Its key in the registry, and in a release's table of outcomes."""
    read_as: str
    """What the data page calls its column."""
    words: Words
    """What pages call things."""
    keys: tuple[str, ...] = ()
    """The keys of [[outcomes]] that it reads, beside those that every kind has."""
    has_events = False
    """Its values are 1 for an event and 0 for none."""
    summable = False
    """Sums and sums of squares of its values say all that the rows do."""
    bounds = (-math.inf, math.inf)
    """What a group's summary can be."""
    measure = "mean"
    """What a group's summary is, in the names of metrics such as `risk_difference`."""
    regression = "linear regression"
    """What `regress` is called in a paper."""
    interval = "t interval"
    """What `intervals` gives, as a paper calls it."""
    likelihood_holds = True
    """Nested fits can be compared by their likelihoods."""
    scoring = Scoring()
    """What its models predict, and how they are scored."""

    @property
    def effects_table(self) -> str:
        """The method, and table, of its regression on each feature."""
        return self.words.effects_table

    @property
    def ratios(self) -> bool:
        """Whether its coefficients are the logarithms of ratios."""
        return self.words.ratio

    @property
    def splits_people(self) -> bool:
        """Whether those with and without the event are two groups that can be set side by side."""
        return self.words.two_groups

    def __reduce__(self) -> tuple[object, ...]:
        from reportgen.outcomes import kind_named

        return kind_named, (self.name,)

    def __repr__(self) -> str:
        return f"<kind {self.name}>"

    def words_for(self, outcome: Variable) -> Words:
        return self.words

    # Reading

    def read(self, source: Source) -> list[Outcome]:
        return [Outcome(source.spec.column, self, source.numbers(source.spec.column))]

    def flaw(self, outcome: Outcome, factorial: bool) -> str | None:
        """Why there is nothing to explain in an outcome that has some values, if so."""
        # Whether a run reaches a time at all varies, even if the time does not.
        if factorial and not self.has_events and np.isnan(outcome.values).any():
            return None
        return "has only one value" if np.nanmin(outcome.values) == np.nanmax(outcome.values) else None

    def describe(self, outcome: Outcome, rows: str) -> str:
        """For the author, in the terminal. The outcome has no missing values, and `rows` says how many it has."""
        values = outcome.values
        return f"a number, {values.min():.6g} to {values.max():.6g}, mean {values.mean():.6g}, in {rows}"

    # Privacy and folds

    def classes(self, outcome: Outcome) -> dict[str, Array]:
        """The rows of each class of people that must not be few in a published group."""
        return {}

    def strata(self, outcome: Outcome) -> Array | None:
        """A code per row, of which each fold should get its share."""
        return None

    # A group's summary

    def averaged(self, rows: Tally) -> Tally:
        """The rows, with values and weights whose weighted mean is their summary: a mean, a risk or a rate."""
        return rows

    def sums(self, rows: Tally) -> Sums:
        return self.averaged(rows).plain_sums()

    def intervals(self, groups: Sequence[Sums]) -> Array:
        """The 95% limits of each group's summary, as rows of low and high. Student's, and NaN for one person."""
        limits = np.full((len(groups), 2), np.nan)
        for each, group in zip(limits, groups, strict=True):
            if group.people > 1:
                half = critical(min(group.df, group.people - 1)) * math.sqrt(group.variance / group.effective)
                each[:] = group.mean - half, group.mean + half
        return np.clip(limits, *self.bounds)

    def deviations(self, groups: Sequence[Sums]) -> Array:
        """How far each group lies from the mean of all, as about standard normal scores if they do not differ."""
        weight, means, variances, spread = np.array(
            [(each.weight, each.mean, each.variance, each.spread) for each in groups]
        ).T
        rows, mean = sum(each.rows for each in groups), weight @ means / weight.sum()
        overall = (spread.sum() + weight @ (means - mean) ** 2) / weight.sum() * rows / (rows - 1)
        if overall <= 0:
            return np.zeros(len(groups))
        # The larger of a group's own variance and the overall one guards against skewed outcomes and small groups.
        return (means - mean) * np.sqrt(sizes_if_alike(groups) / np.maximum(overall, variances))

    def stabilised(self, groups: Sequence[Sums]) -> tuple[Array, Array]:
        """The groups' summaries on a scale that suits least squares, and the precision of each."""
        means, variances, sizes = np.array(
            [(each.mean, each.spread / each.weight, each.effective) for each in groups]
        ).T
        # A small group's own variance is unsure, so it is drawn towards the typical one, as by ten more rows.
        variances = (sizes * variances + 10 * np.median(variances)) / (sizes + 10)
        return means, sizes / np.maximum(variances, max(1e-12 * means.var(), 1e-100))

    def information(self, rows: Tally) -> float:
        """The count that limits how many terms these rows can support."""
        return rows.people()

    # A smooth curve of the summary: a generalised linear model, with its canonical link

    def fit_curve(self, design: Array, cells: Tally) -> Fitted:
        """`cells` are sums of `averaged` rows."""
        assert cells.spread is not None
        return linear(design, cells.total, cells.rows, cells.spread.sum())

    def inverse_link(self, eta: Array) -> Array:
        return eta

    def variance(self, mean: Array) -> Array:
        return np.ones(len(mean))

    def informative(self, low: Array, high: Array) -> Array:
        """Where a band with these limits, on the link's scale, says anything."""
        return np.ones(len(low), dtype=bool)

    # Regression

    @abstractmethod
    def regress(self, design: Array, rows: Tally, start: Array | None = None) -> Fitted:
        """Maximum likelihood, with the sandwich's errors where the rows have weights or clusters.

        `design` has a row per term and a column per entry of `rows`. Its first term is all ones, and the others
        should be independent, about centred and of unit size. Raises Separated where the likelihood has no maximum.
        """

    def log_likelihood(self, design: Array, rows: Tally, fitted: Fitted) -> float:
        """Of `regress`'s fit to `each_row`, less a constant. For comparing nested fits, with no weights or clusters."""
        residuals = rows.total - fitted.coef @ design
        return -len(rows) / 2 * math.log(max(residuals @ residuals, 1e-300))

    def limit(self, design: Array, rows: Tally, start: Array | None = None) -> Fitted:
        """As `regress`, but where only some terms run away, the others get their limits."""
        return self.regress(design, rows, start)

    def drift(self, design: Array, rows: Tally, fitted: Fitted, terms: Sequence[int]) -> Drift | None:
        """The test that these terms' effects stay the same over time, for a kind that has one."""
        return None

    def standardised(
        self, design: Array, rows: Tally, fitted: Fitted, settings: Iterable[Array]
    ) -> tuple[Array, Array]:
        """The rows' summary as the fit predicts it under each other design, and the delta method's covariance."""
        weights = self.averaged(rows).weight
        shares, means, slopes = weights / weights.sum(), [], []
        for setting in settings:
            predicted = self.inverse_link(fitted.coef @ setting)
            means.append(shares @ predicted)
            slopes.append(setting @ (shares * self.variance(predicted)))
        return np.array(means), np.array(slopes) @ fitted.covariance @ np.transpose(slopes)

    def as_predictors(self, rows: Tally) -> Array:
        """What stands for the outcome when a term is imputed, as predictors x rows."""
        return rows.total[None].astype(float)

    def effects(
        self, design: Array, rows: Tally, wanted: Sequence[int], penalise: bool = False, start: Array | None = None
    ) -> list[Effect]:
        """Of the `wanted` terms, which are one number or the levels of one category.

        A kind that has a penalised fit uses it under separation, or if told to.
        """
        effects = self._effects(design, rows, wanted, penalise, start)
        if rows.sample.cluster is None:
            return effects
        lone = in_one_cluster(design[list(wanted)], rows)
        return [no_effect(ONE_CLUSTER) if alone else effect for effect, alone in zip(effects, lone, strict=True)]

    def _effects(
        self, design: Array, rows: Tally, wanted: Sequence[int], penalise: bool, start: Array | None
    ) -> list[Effect]:
        return self.regress(design, rows, start).effects(wanted)

    def last_effects(
        self, design: Array, rows: Tally, count: int, penalise: bool = False, start: Array | None = None
    ) -> list[Effect | None]:
        """The effects of the last `count` terms. None for one that the terms before it determine.

        `start` holds coefficients of the other terms, from which to search.
        """
        kept, last = independent_terms(design, rows.weight), range(len(design) - count, len(design))
        wanted = [kept.index(term) for term in last if term in kept]
        start = None if start is None else np.append(start, np.zeros(count))[kept]
        design = design if len(kept) == len(design) else design[kept]
        effects = iter(self.effects(design, rows, wanted, penalise, start) if wanted else ())
        return [next(effects) if term in kept else None for term in last]

    def number_effect(self, known: Tally, penalise: bool = False) -> Effect:
        """Per unit of the tally's values, with no other term."""
        design = np.ones((2, len(known)))
        design[1], spread = centred_and_scaled(known.x, known.rows)
        return self.effects(design, known, [1], penalise)[0].times(1 / spread)

    def level_effects(self, groups: Sequence[Tally], reference: int, penalise: bool = False) -> list[Effect]:
        """Each other group against the reference, with no other term."""
        return self.effects(*level_design(groups, reference), range(1, len(groups)), penalise)

    def is_fragile(self, known: Tally, effect: Effect) -> bool:
        """Whether pulling in the most extreme 1% at each end moves the coefficient by a third, and a standard error."""
        tail = max(2, int(EXTREME_SHARE * known.size))
        if known.size < 10 * tail:
            return False
        ranks = [tail, known.size - 1 - tail]
        low, high = known.x[ranks if known.single else known.ends().searchsorted(ranks, side="right")].tolist()
        if low == high or max(low - known.x[0], known.x[-1] - high) < 0.6 * (high - low):
            return False
        tamed = self.number_effect(replace(known, x=np.clip(known.x, low, high)), effect.firth)
        change = abs(tamed.coef - effect.coef)
        return bool(change > max(abs(tamed.coef), abs(effect.coef)) / 3 and change > max(effect.se, tamed.se))


def level_design(groups: Sequence[Tally], reference: int) -> tuple[Array, Tally]:
    """An intercept and a term for each group but the reference, with the groups' rows end to end."""
    if len(groups) > MOST_LEVELS:
        raise NotEstimable(TOO_MANY_LEVELS)
    group = np.repeat(np.arange(len(groups)), [len(each) for each in groups])
    terms = [group == i for i in range(len(groups)) if i != reference]
    return np.array([np.ones(len(group)), *terms]), end_to_end(groups)


def in_one_cluster(terms: Array, rows: Tally) -> list[bool]:
    """Which terms have one side within a single cluster. The sandwich cannot see how much that side varies."""
    if (cluster := rows.cluster) is None or rows.sample.cluster is rows.sample.person:
        return [False] * len(terms)

    def lone(side: Array) -> bool:
        own = cluster[side]
        return bool(len(own) and own.min() == own.max())

    lowest = terms == terms.min(axis=1, keepdims=True)
    two_valued = (lowest | (terms == terms.max(axis=1, keepdims=True))).all(axis=1)
    reference = lone(lowest.all(axis=0))
    return [bool(two and (reference or lone(~low))) for two, low in zip(two_valued, lowest, strict=True)]
