"""The report as one would write it in a notebook, on scikit-learn, shap, statsmodels and Altair.

    python benchmarks/plain_report.py TABLE OUT

For the PhysioNet 2012 table. It computes and draws what a default build does, with the same model, folds, sample
sizes and grids, and uses each library in its fastest ordinary way. It has no privacy gate, shapes or findings.
It writes the CPU seconds that it spent fitting to OUT/fitting.txt.
"""

import itertools
import sys
import time
from pathlib import Path

import altair as alt
import numpy as np
import pandas as pd
import patsy
import shap
import statsmodels.api as sm
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import StratifiedKFold
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

OUTCOME, LEFT_OUT = "In-hospital_death", ["recordid", "Survival", "Length_of_stay"]
BOOSTING = {"learning_rate": 0.07, "max_iter": 110, "max_leaf_nodes": 6, "max_features": 0.25, "l2_regularization": 3}
CURVE_ROWS, POINTS, LINES, DOTS = 2000, 20, 30, 100
rng = np.random.default_rng(0)


def from_the_data(x, y):
    x, y = x.dropna(), y[x.notna()]
    fit = sm.Logit(y, sm.add_constant(x)).fit(disp=0)
    low, high = np.exp(fit.conf_int().iloc[1])
    groups = x.groupby(y)
    smd = groups.mean().diff().iloc[1] / np.sqrt(groups.var().mean())
    row = {"odds_ratio": np.exp(fit.params.iloc[1]), "low": low, "high": high, "p": fit.pvalues.iloc[1], "smd": smd}
    bins = pd.qcut(x, 10, duplicates="drop") if x.nunique() > 2 else x
    risk = pd.DataFrame({"x": x, "y": y}).groupby(bins).agg(x=("x", "median"), events=("y", "sum"), n=("y", "size"))
    risk["low"], risk["high"] = proportion_confint(risk.events, risk.n, method="wilson")
    spline = pd.DataFrame(columns=["x", "y"], dtype=float)
    if x.nunique() > 8:
        basis, grid = patsy.dmatrix("cr(x, df=4) - 1", {"x": x}), np.linspace(*x.quantile([0.01, 0.99]), 30)
        smooth = sm.GLM(y, np.asarray(basis), sm.families.Binomial()).fit()
        band = smooth.get_prediction(np.asarray(patsy.dmatrix(basis.design_info, {"x": grid})))
        spline = pd.DataFrame({"x": grid, "y": band.predicted_mean})
    return row | x.describe().to_dict(), risk.reset_index(drop=True).assign(y=lambda r: r.events / r.n), spline


def log_loss(y, p):
    return -np.log(np.where(y == 1, p, 1 - p))


def with_values(rows, columns, values):
    changed = rows.copy()
    changed[:, columns] = values
    return changed


def model_curves(folds, X, y, j):
    """PD and ICE, PI and ICI from the same predictions, and ALE."""
    known = X[~np.isnan(X[:, j]), j]
    grid = np.unique(np.quantile(known, np.linspace(0.002, 0.998, POINTS), method="nearest"))
    ice, ici, steps, places = [], [], [], []
    for model, test in folds:
        rows = test[:: len(X) // CURVE_ROWS]
        found = partial_dependence(model, X[rows], [j], custom_values={j: grid}, method="brute", kind="individual")
        ice.append(found["individual"][0])
        own = log_loss(y[rows], model.predict_proba(X[rows])[:, 1])
        ici.append(log_loss(y[rows, None], ice[-1]) - own[:, None])
        measured = X[test][~np.isnan(X[test, j])]
        places.append(np.searchsorted(grid, measured[:, j]).clip(1, len(grid) - 1))
        high, low = (model.predict_proba(with_values(measured, j, grid[places[-1] - i]))[:, 1] for i in (0, 1))
        steps.append(high - low)
    local = pd.Series(np.concatenate(steps)).groupby(np.concatenate(places)).mean().reindex(range(len(grid)))
    ale = local.fillna(0).cumsum()
    return grid, np.vstack(ice), np.vstack(ici), (ale - ale.mean()).to_numpy()


def interaction(model, rows, a, b):
    """Friedman's H, from one batched prediction per term."""

    def dependence(columns):
        tiled = with_values(np.tile(rows, (len(rows), 1)), columns, np.repeat(rows[:, columns], len(rows), axis=0))
        values = model.decision_function(tiled).reshape(len(rows), -1).mean(axis=1)
        return values - values.mean()

    both = dependence([a, b])
    return np.sqrt(((both - dependence([a]) - dependence([b])) ** 2).sum() / max((both**2).sum(), 1e-12))


def lime(folds, case, spread):
    noise = rng.normal(size=(2000, len(case)))
    predictions = np.mean([model.predict_proba(case + noise * spread)[:, 1] for model, _ in folds], axis=0)
    weights = np.sqrt(np.exp(-(noise**2).sum(axis=1) / (0.75**2 * len(case))))
    return LinearRegression().fit(noise, predictions, weights).coef_


def line(x, y):
    return alt.Chart(pd.DataFrame({"x": x, "y": y})).mark_line().encode(x="x:Q", y="y:Q", tooltip=["x:Q", "y:Q"])


def over_lines(grid, lines):
    shown = pd.DataFrame(
        {"x": np.tile(grid, LINES), "y": lines[:LINES].ravel(), "line": np.arange(LINES).repeat(len(grid))}
    )
    return alt.Chart(shown).mark_line(opacity=0.2).encode(x="x:Q", y="y:Q", detail="line:N") + line(
        grid, lines.mean(axis=0)
    )


def bars(values):
    top = values.loc[values.abs().nlargest(12).index].rename_axis("feature").reset_index(name="value")
    return alt.Chart(top).mark_bar().encode(x="value:Q", y=alt.Y("feature:N", sort=None), tooltip=["value:Q"])


def write_page(path, charts, table=None):
    parts = [chart.to_html(fullhtml=False, output_div=f"chart{i}") for i, chart in enumerate(charts)]
    path.write_text("".join([*parts, "" if table is None else table.to_html()]), encoding="utf-8")


def main(source, out):
    out.mkdir(exist_ok=True)
    table = pd.read_csv(source).replace({"SAPS-I": {-1: np.nan}, "SOFA": {-1: np.nan}})
    frame = table.drop(columns=[OUTCOME, *LEFT_OUT])
    X, y, names = frame.to_numpy(dtype=float), table[OUTCOME].to_numpy(), frame.columns
    alone = {name: from_the_data(frame[name], table[OUTCOME]) for name in names}
    effects = pd.DataFrame({name: found[0] for name, found in alone.items()}).T
    effects["q"] = multipletests(effects.p, method="fdr_bh")[1]
    correlations = frame.corr("spearman")

    start, folds = time.process_time(), []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        folds.append((HistGradientBoostingClassifier(**BOOSTING, max_bins=63).fit(X[train], y[train]), test))
    (out / "fitting.txt").write_text(str(time.process_time() - start), encoding="utf-8")

    risk, values, permuted = np.empty(len(y)), np.empty(X.shape), []
    for model, test in folds:
        risk[test], values[test] = model.predict_proba(X[test])[:, 1], shap.TreeExplainer(model).shap_values(X[test])
        found = permutation_importance(model, X[test], y[test], scoring=["neg_log_loss", "roc_auc"], random_state=0)
        permuted.append(found["neg_log_loss"].importances_mean)
    importance = pd.DataFrame({"permutation": np.mean(permuted, axis=0), "shap": abs(values).mean(axis=0)}, names)

    for j, name in enumerate(names):
        (grid, ice, ici, ale), (_, bins, spline) = model_curves(folds, X, y, j), alone[name]
        binned = alt.Chart(bins).encode(x="x:Q")
        observed = binned.mark_rule().encode(y="low:Q", y2="high:Q") + binned.mark_point().encode(y="y:Q")
        dots = line(X[:DOTS, j], values[:DOTS, j]).mark_point()
        charts = [
            observed + line(spline.x, spline.y),
            over_lines(grid, ice),
            line(grid, ale),
            dots,
            over_lines(grid, ici),
        ]
        write_page(out / f"{name}.html", charts, bins)

    top = np.argsort(-importance.permutation.to_numpy())[:8]
    model, test = folds[0]
    pairs = {
        f"{names[a]} x {names[b]}": interaction(model, X[test[:100]], a, b) for a, b in itertools.combinations(top, 2)
    }
    cases = [
        frame.iloc[part].median().fillna(frame.median()).to_numpy() for part in np.array_split(np.argsort(risk), 3)
    ]
    explained = [
        *shap.TreeExplainer(model).shap_values(np.array(cases)),
        *(lime(folds, case, np.nanstd(X, axis=0)) for case in cases),
    ]
    curves = [
        metrics.roc_curve(y, risk),
        metrics.precision_recall_curve(y, risk),
        calibration_curve(y, risk, n_bins=10),
    ]
    forest = alt.Chart(effects.nsmallest(22, "p").reset_index()).mark_rule().encode(x="low:Q", x2="high:Q", y="index:N")
    heat = alt.Chart(correlations.iloc[:18, :18].stack().reset_index(name="rho")).mark_rect()
    write_page(out / "index.html", [forest], effects.join(importance.rank(ascending=False)))
    write_page(out / "data.html", [heat.encode(x="level_0:N", y="level_1:N", color="rho:Q"), bars(frame.isna().mean())])
    write_page(out / "cases.html", [bars(pd.Series(each, names)) for each in explained])
    charts = [
        *(line(*found[:2]) for found in curves),
        bars(importance.permutation),
        bars(importance.shap),
        bars(pd.Series(pairs)),
    ]
    write_page(out / "models.html", charts, pd.DataFrame({"auc": [metrics.roc_auc_score(y, risk)]}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
