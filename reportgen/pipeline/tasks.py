"""The units of work: one fold's fit, or one method's run. Each is a pure function of the Workspace."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.methods import method
from reportgen.methods.contract import Context, Tables
from reportgen.models.fit import Fit, Fold
from reportgen.pipeline.versions import code_digest
from reportgen.privacy.gate import Gate
from reportgen.privacy.profile import Binning
from reportgen.privacy.release import draft, screened
from reportgen.runtime.cache import key_of
from reportgen.stats.arrays import Array
from reportgen.study.models import ModelSpec, Validation
from reportgen.study.section import Section
from reportgen.study.settings import Case


@dataclass
class Workspace:
    """The data and settings that all tasks share. A cluster's workers each get it once."""

    data: Dataset
    min_cell: int = 5
    binning: Binning = field(default_factory=Binning)
    seed: int = 0
    factorial: bool = False
    validation: Validation = field(default_factory=Validation)
    cases: tuple[Case, ...] = ()
    most_features: int = 1000
    keep_profiles: bool = True
    """They take as much memory as the data, which a study of one method can spare."""

    def __post_init__(self) -> None:
        self._gates: dict[str, Gate] = {}
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workspace, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @cached_property
    def data_key(self) -> str:
        """Covers all that any step depends on: the data, the seed and the code."""
        data, digest = self.data, hashlib.sha256()
        values = data.values
        arrays = [values.T] if isinstance(values, np.ndarray) else [values.data, values.indices, values.indptr]
        arrays += [array for outcome in data.outcomes for array in outcome.arrays.values()]
        arrays += [array for series in data.series for array in (series.times, series.values)]
        arrays += [data.sites.codes] if data.sites else []
        digest.update(repr([series.name for series in data.series]).encode())
        digest.update(repr(data.sites and (data.sites.column, data.sites.names)).encode())
        for array in (*arrays, data.person, data.cell, data.test, data.cluster, data.weights):
            digest.update(b"-" if array is None else np.ascontiguousarray(array).data)
        features = [replace(feature, per=1, step=None, cutoffs=(), range=None) for feature in data.features]
        outcomes = [outcome.settings for outcome in data.outcomes]
        return key_of(digest.digest(), features, outcomes, self.seed, self.factorial, code_digest())

    def context(self, outcome: str | None) -> Context:
        """For one outcome, or with None for the whole study."""
        chosen = next(each for each in self.data.outcomes if outcome in (None, each.name))
        with self._lock:
            if chosen.name not in self._gates:
                own = self.data.for_outcome(chosen)
                self._gates[chosen.name] = Gate(own, self.min_cell, self.binning, self.keep_profiles)
        gate = self._gates[chosen.name]
        data, all_rows = (gate.data, replace(self.data, outcomes=(chosen,))) if outcome else (self.data, self.data)
        return Context(data, all_rows, gate, self.seed, self.factorial, self.validation, self.cases, self.most_features)


@dataclass(frozen=True)
class FitTask:
    outcome: str
    spec: ModelSpec
    train: Array
    test: Array

    def __call__(self, workspace: Workspace) -> Fold:
        from reportgen.models.training import fit_fold

        return fit_fold(workspace.context(self.outcome).data, self.spec, self.train, self.test, workspace.seed)


@dataclass(frozen=True)
class MethodTask:
    name: str
    options: Section
    outcome: str | None = None
    fit: Fit | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    part: int = 0
    fits: dict[str, Fit] = field(default_factory=dict)
    """With these, it is the method's step across models."""
    confined: frozenset[str] = frozenset()

    def __call__(self, workspace: Workspace) -> Tables:
        """The method's tables, still to pass the gate."""
        context = workspace.context(self.outcome)
        context = replace(context, fitted=self.fit, tables=screened(self.tables, context.gate), part=self.part)
        context = replace(context, fits=self.fits, confined=self.confined)
        chosen = method(self.name)
        run = chosen.across_models if self.fits and chosen.across_models else chosen.run
        return {name: draft(name, table) for name, table in run(context, self.options).items()}
