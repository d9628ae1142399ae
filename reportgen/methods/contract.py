"""What a method declares, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.models.fit import Fit
from reportgen.privacy.gate import Gate
from reportgen.stats.seeds import stream
from reportgen.study.models import ModelSpec, Validation
from reportgen.study.section import Section
from reportgen.study.settings import Case, Study

Row = dict[str, Any]
Tables = dict[str, pd.DataFrame]
Scope = Literal["study", "outcome", "model"]
Shape = Literal["ranking", "curve", "other"]
"""A ranking has an estimate per feature; a curve has one per feature and x or level."""


class NoOptions(Section):
    pass


@dataclass(frozen=True)
class Context:
    """All that a method may read. It holds no labels or prose, so editing those recomputes nothing."""

    data: Dataset
    """The rows that have the outcome. For a method of the whole study: all rows and outcomes."""
    all_rows: Dataset
    """With the rows that lack the outcome, too."""
    gate: Gate
    seed: int = 0
    factorial: bool = False
    validation: Validation = field(default_factory=Validation)
    cases: tuple[Case, ...] = ()
    most_features: int = 1000
    """Past this many features, model curves go to the highest ranked."""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """The tables of the methods in `needs` and `uses`, without what the gate withholds. Its rounding is yet to come,
    so publish no more of them than ranks, labels and what has passed `gate.coarse`."""
    fitted: Fit | None = None
    part: int = 0
    """Which of the method's `parts` to compute."""
    fits: Mapping[str, Fit] = field(default_factory=dict)
    """For `across_models`: the outcome's models by name, in the study's order."""
    confined: frozenset[str] = frozenset()
    """The models that could not choose among all the features: those given a list, and those from elsewhere."""

    @property
    def fit(self) -> Fit:
        assert self.fitted is not None, "only a method of scope 'model' has a fit"
        return self.fitted

    def rng(self, *names: object) -> np.random.Generator:
        return stream(self.seed, *names)


def observational(context: Context) -> bool:
    return not context.factorial


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    citation: str
    run: Callable[[Context, Any], Tables]
    """Gets its options. The pipeline adds the `outcome` and `model` columns. Each row's `basis` is for the gate."""
    tables: Mapping[str, Shape]
    """The main table has the method's name; the others are `<name>_<part>`."""
    describe: Callable[[Any], str] = lambda options: ""
    """From the options, a paragraph that is fit to paste into a paper. Where it depends on the data, give `account`."""
    scope: Scope | Callable[[Context], Scope] = "outcome"
    """Runs once, once per outcome, or once per outcome and model. A function chooses for each outcome."""
    options: type[Section] = NoOptions
    applies: Callable[[Context], bool] = lambda context: True
    """Asked before any model is fitted."""
    for_model: Callable[[ModelSpec], bool] = lambda spec: not spec.column
    """Which of the study's models it runs for. A score, or a column of risks, has no parts to explain."""
    across_models: Callable[[Context, Any], Tables] | None = None
    """One more step, where an outcome has several models. It finds them in `Context.fits`."""
    check: Callable[[Dataset, Any], None] = lambda data, options: None
    """Raises InputError where the options do not fit the data, before any long work."""
    needs: tuple[str, ...] = ()
    """Methods whose tables it must have. They are computed for it even if the study skips them."""
    uses: tuple[str, ...] | Callable[[Context], tuple[str, ...]] = ()
    """Methods whose tables it reads if the study runs them."""
    parts: Callable[[Context, Any], int] = lambda context, options: 1
    """Long work is done in this many steps, side by side. Their tables are stacked."""
    refits: bool = False
    """Each part fits the model again."""
    reads_cases: bool = False
    reads_bins: bool = False
    """It is recomputed when bins or cutoffs change, as every method of scope "outcome" is."""
    by_default: bool = True
    kinds: tuple[str, ...] | None = None
    """The kinds of outcome that it supports. None is all, for a method that leaves every such choice to the Kind."""
    weights: bool = False
    """It follows the rows' weights."""
    stated: Callable[[Study], Section | None] | None = None
    """For a method that the study's own keys ask for: its options from those, or None where they do not."""
    account: Callable[[Any, Dataset, Callable[[str], str]], tuple[str, str]] | None = None
    """Its paragraph and citations, where they depend on the data. It gets the options, and features' labels."""
    after_gate: Callable[[Tables], Tables] | None = None
    """Rearranges published numbers. It gets all the released tables, and returns those that it changes."""

    def unsupported(self, data: Dataset) -> str | None:
        """Why it is left out for these data, if it is."""
        if data.weights is not None and not self.weights:
            return "it cannot take weights"
        if self.kinds is not None and any(outcome.kind.name not in self.kinds for outcome in data.outcomes):
            return "it does not suit this kind of outcome"
        return None
