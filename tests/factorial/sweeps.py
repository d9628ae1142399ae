"""Synthetic sweeps, and the factorial methods run on them as the pipeline would."""

from itertools import product

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from reportgen.methods import method
from reportgen.methods.factorial.numerics.cells import design_of
from reportgen.methods.factorial.numerics.design import prepare
from reportgen.pipeline.tasks import Workspace
from tests import synthetic


def grid(replicates=1, **levels):
    return pd.DataFrame([row for row in product(*levels.values()) for _ in range(replicates)], columns=list(levels))


def sweep(runs, y):
    return prepare(synthetic.dataset(runs, y))


def design(runs):
    return design_of(sweep(runs, np.arange(len(runs)) + 0.5))


def analysed(name, runs, y, min_cell=1, **options):
    workspace = Workspace(sweep(runs, y), min_cell=min_cell, factorial=True)
    scope = method(name).scope
    modelled = callable(scope) and scope(workspace.context("y")) == "model"
    fit = synthetic.fitted(workspace, "random_forest", n_estimators=30) if modelled else None
    return synthetic.run(name, workspace, fit, options)


@st.composite
def random_grids(draw, most_replicates=3):
    """Shuffled runs of two to four factors, and an outcome with effects of every order."""
    sizes = draw(st.lists(st.integers(2, 4), min_size=2, max_size=4))
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    levels = {name: np.sort(rng.choice(50, size, replace=False)) / 4 for name, size in zip("abcd", sizes, strict=False)}
    replicates = draw(st.integers(1, most_replicates))
    runs = grid(replicates, **levels)
    y = runs["a"] + np.repeat(rng.normal(0, 3, len(runs) // replicates), replicates) + rng.normal(size=len(runs))
    order = rng.permutation(len(runs))
    return runs.iloc[order].reset_index(drop=True), y.iloc[order].reset_index(drop=True)
