"""Times the tree engine beside scikit-learn, shap and shapiq, on one thread each, and checks that answers are equal.

    python benchmarks/engine.py            the shape that the targets are set for
    python benchmarks/engine.py --shapes   also shapes that the kernels were not tuned to

The data is synthetic. Our times include reading and verifying the model, but not compiling the kernels.
Needs `pip install shap shapiq`; the newest of both need Python 3.12.
"""

import argparse
import time
import warnings
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
import shap
import shapiq
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import reportgen.api.explain
from reportgen.stats.seeds import stream

REPEATS = 5


@dataclass(frozen=True)
class Shape:
    name: str
    training_rows: int = 9000
    features: int = 40
    trees: int = 200
    leaf: int = 5
    permuted_rows: int = 3000
    explained_rows: int = 500
    points: int = 30
    missing: float = 0.0


TARGET = Shape("target")
OTHERS = [
    Shape("small", training_rows=400, features=8, trees=100, permuted_rows=200, explained_rows=200, points=10),
    Shape("wide, with missing values", 2000, 150, trees=100, permuted_rows=1000, explained_rows=300, missing=0.2),
    Shape("long and deep", 30_000, 10, trees=40, leaf=1, permuted_rows=20_000, explained_rows=300, points=60),
]


def table(rows, shape, rng):
    x = rng.normal(size=(rows, shape.features))
    score = x[:, 0] - x[:, 1] ** 2 / 2 + x[:, 2] * x[:, 3] + x[:, 4:12].sum(axis=1) / 3
    y = (rng.logistic(size=rows) < score).astype(int)
    return np.where(rng.random(x.shape) < shape.missing, np.nan, x), y


def timed(work):
    """Its result and CPU seconds. Quick work, ours or a peer's, gets the best of three."""
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 2:
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def permutation(model, x, y, shape):
    ours, seconds = timed(lambda: reportgen.api.explain.explain(model, x, y, jobs=1).permutation("auc", REPEATS))
    peer, peers = timed(
        lambda: permutation_importance(model, x, y, scoring="roc_auc", n_repeats=REPEATS, random_state=0)
    )
    # The two draw different shuffles: they agree within that noise, and exactly once scikit-learn scores ours.
    noise = np.maximum(peer.importances_std, np.median(peer.importances_std))
    assert (np.abs(ours["estimate"] - peer.importances_mean) < 5 * noise + 1e-9).all()
    for j in (0, shape.features - 1):
        shuffled, areas = x.copy(), []
        for donors in stream(0, "permutation", j).permuted(np.tile(np.arange(len(x)), (REPEATS, 1)), axis=1):
            shuffled[:, j] = x[donors, j]
            areas.append(roc_auc_score(y, model.predict_proba(shuffled)[:, 1].round(12)))
        drop = roc_auc_score(y, model.predict_proba(x)[:, 1].round(12)) - np.mean(areas)
        np.testing.assert_allclose(ours["estimate"][j], drop, atol=1e-6)
    yield "permutation", "scikit-learn", peers, seconds, 15


def ice(model, x, y, shape):
    x = x[: shape.explained_rows]
    grids = list(enumerate(np.nanquantile(x, np.linspace(0.05, 0.95, shape.points), axis=0).T))

    def our_curves():
        explainer = reportgen.api.explain.explain(model, x, jobs=1)
        return [explainer.ice(j, grid) for j, grid in grids]

    def peer_curves():
        options = {"kind": "individual", "method": "brute", "response_method": "predict_proba"}
        return [
            partial_dependence(model, x, [j], custom_values={j: grid}, **options).individual[0] for j, grid in grids
        ]

    (ours, seconds), (peer, peers) = timed(our_curves), timed(peer_curves)
    np.testing.assert_allclose(ours, peer, rtol=0, atol=1e-10)
    yield "ICE", "scikit-learn", peers, seconds, 100


def tree_shap(model, x, y, shape):
    x = x[: shape.explained_rows]
    ours, seconds = timed(lambda: reportgen.api.explain.explain(model, x, jobs=1).shap().to_numpy())
    peer, peers = timed(lambda: shap.TreeExplainer(model).shap_values(x))
    np.testing.assert_allclose(ours, peer[..., 1] if peer.ndim == 3 else peer, rtol=0, atol=1e-8)
    yield "TreeSHAP", "shap", peers, seconds, 25

    def by_shapiq():
        explainer = shapiq.TreeExplainer(model, index="SV", max_order=1, min_order=1, class_index=1)
        return [values.get_n_order_values(1) for values in explainer.explain_X(x)]

    peer, peers = timed(by_shapiq)
    np.testing.assert_allclose(ours, peer, rtol=0, atol=1e-6)
    yield "TreeSHAP", "shapiq", peers, seconds, 10


def run(shape, works):
    rng = np.random.default_rng(0)
    training, (x, y) = table(shape.training_rows, shape, rng), table(shape.permuted_rows, shape, rng)
    models = {
        "forest": RandomForestClassifier(shape.trees, min_samples_leaf=shape.leaf, random_state=0),
        "boosting": HistGradientBoostingClassifier(max_iter=shape.trees, early_stopping=False, random_state=0),
    }
    print(f"\n{shape}\n{'model':10}{'work':13}{'peer':14}{'peer s':>8}{'our s':>8}{'ratio':>8}{'target':>8}")
    for name, model in models.items():
        warm = reportgen.api.explain.explain(model.fit(*training), x[:50], y[:50])
        warm.shap(), warm.ice(0, [0, 1, 2]), warm.permutation()
        for work in works:
            for task, peer, peers, seconds, target in work(model, x, y, shape):
                verdict = "" if peers / seconds >= target else "  missed"
                times = f"{peers:8.2f}{seconds:8.3f}{peers / seconds:7.0f}x{target:7}x"
                print(f"{name:10}{task:13}{peer:14}{times}{verdict}", flush=True)


def main():
    works = {work.__name__: work for work in (permutation, ice, tree_shap)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shapes", action="store_true", help="also run shapes that the kernels were not tuned to")
    parser.add_argument("--only", choices=works, help="run one kind of work")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "shap", "shapiq", "numba")))
    with threadpool_limits(1):
        for shape in [TARGET, *OTHERS] if arguments.shapes else [TARGET]:
            run(shape, [works[arguments.only]] if arguments.only else works.values())


if __name__ == "__main__":
    main()
