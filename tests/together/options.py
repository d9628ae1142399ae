"""What a study can ask for, each as a change to one synthetic study, and the rows of results that show it was heard."""

import re
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import tomli_w
from scipy.special import expit
from scipy.stats import qmc

PEOPLE, DAYS = 300, 3
SAMPLED_RUNS = 100
"""Fewer, since a surrogate's cost grows with their cube."""
EFFECTS = "odds_ratios|slopes|hazard_ratios|rate_ratios"
OUTCOMES = {
    "yes/no": {"column": "ill"},
    "number": {"column": "gain"},
    "survival": {"column": "ended", "time": "days"},
    "competing": {"column": "status", "time": "days", "event": 1, "competing": [2]},
    "count": {"column": "falls", "type": "count", "time": "years"},
    "ordinal": {"column": "grade", "type": "ordinal"},
    "classes": {"column": "cause", "type": "classes"},
}
LABELS = {"dose": "Daily dose", "sex": "Sex at birth", "treated": "Treatment"}


@dataclass(frozen=True)
class Option:
    shows: str = ""
    """Tables (a pattern) of which one has rows only if the option took effect."""
    where: str = ""
    """Which rows."""
    axis: str = ""
    """Of the options on one axis, a study has at most one."""
    needs: tuple[str, ...] = ()
    """It means nothing without one of these."""

    def took_effect(self, results):
        tables = (table for name, table in results.tables.items() if re.fullmatch(self.shows, name))
        shown = (table.query(self.where, engine="python") if self.where else table for table in tables)
        return any(rows.estimate.notna().any() if "estimate" in rows else len(rows) for rows in shown)


OPTIONS = {
    "cohort": Option(EFFECTS, axis="design"),
    "grid": Option("design", "kind == 'full'", axis="design"),
    "hypercube": Option("design", "kind != 'full'", axis="design"),
    "yes/no": Option("outcomes", "kind == 'binary'", axis="outcome"),
    "number": Option("outcomes", "kind == 'continuous'", axis="outcome"),
    "survival": Option("survival", axis="outcome"),
    "competing": Option("survival_competing", axis="outcome"),
    "count": Option("outcomes", "kind == 'count'", axis="outcome"),
    "ordinal": Option("outcomes", "kind == 'ordinal'", axis="outcome"),
    "classes": Option("outcomes", "outcome == 'cause: 2'", axis="outcome"),
    "weights": Option("columns", "role == 'weights'"),
    "cluster": Option("columns", "role == 'cluster'"),
    "order": Option("columns", "feature == 'week'"),
    "repeated ids": Option("outcomes", "n < rows", axis="rows"),
    "collapse": Option("outcomes", f"rows <= {PEOPLE}", axis="rows"),
    "series": Option("outcomes", f"rows <= {PEOPLE}", axis="rows"),
    "long": Option(f"{EFFECTS}|design_levels", "feature == 'marker'"),
    "dictionary": Option(f"{EFFECTS}|design_levels", "feature == 'sex' and level in ['Female', 'Male']"),
    "derive": Option(f"{EFFECTS}|design_factors", "feature == 'dose'"),
    "exposure": Option("regressions", "feature == 'treated'"),
    "splines": Option("regressions_curves", "feature == 'age'"),
    "impute": Option("regressions", "imputed"),
    "subgroups": Option("performance_subgroups", "subgroup == 'sex'"),
    "score": Option("performance", "model == 'points'"),
    "risk": Option("performance", "model == 'predicted'"),
    "regression": Option("coefficients", "model == 'regression'"),
    "additive": Option("coefficients_curves", "model == 'additive'"),
    "publish": Option("equation", needs=("regression", "additive")),
    "bootstrap": Option("performance", "metric.str.endswith('_corrected')", needs=("regression", "additive")),
    "sites": Option("performance_subgroups", "subgroup == 'centre'"),
    "round": Option("outcomes", "n % 5 == 0"),
    "regions": Option("regions_summary"),
    "trajectories": Option("trajectories", needs=("series",)),
}
TOGETHER = {
    ("exposure", "subgroups"): Option("regressions_subgroups", "subgroup == 'sex'"),
    ("impute", "splines"): Option("regressions_curves", "imputed"),
    ("score", "subgroups"): Option("performance_subgroups", "subgroup == 'sex' and model == 'points'"),
    ("risk", "subgroups"): Option("performance_subgroups", "subgroup == 'sex' and model == 'predicted'"),
    ("score", "sites"): Option("performance_subgroups", "subgroup == 'centre' and model == 'points'"),
    ("risk", "sites"): Option("performance_subgroups", "subgroup == 'centre' and model == 'predicted'"),
}
"""Rows that two options make only between them."""


def people(chosen):
    """One row each. The outcomes rise with age, dose and treatment."""
    rng, n = np.random.default_rng(0), SAMPLED_RUNS if "hypercube" in chosen else PEOPLE
    if "grid" in chosen:
        cells = list(product([40, 50, 60, 70, 80], [1, 2, 3, 4, 5], [0, 1], [1, 2], range(3)))
        table = pd.DataFrame(cells, columns=["age", "dose", "treated", "sex", "rep"]).drop(columns="rep")
    else:
        age, dose, treated, sex = qmc.LatinHypercube(4, rng=rng).random(n).T
        columns = {"age": 40 + 40 * age, "dose": 1 + 4 * dose, "treated": treated.round(), "sex": 1 + sex.round()}
        table = pd.DataFrame(columns).round(3).astype({"treated": int, "sex": int})
    harm = (table.age - 60) / 15 + (table.dose - 3) / 3 + 0.7 * table.treated - 0.5
    ends = np.array([rng.uniform(100, 700, n), rng.exponential(300 / np.exp(harm)), rng.exponential(900, n)])
    years = rng.uniform(1, 3, n).round(2)
    outcomes = {
        "ill": (rng.logistic(size=n) < harm).astype(int),
        "gain": (harm + rng.normal(size=n)).round(3),
        "ended": (ends.argmin(axis=0) == 1).astype(int),
        "status": ends.argmin(axis=0),
        "days": ends.min(axis=0).round(1),
        "falls": rng.poisson(years * np.exp(harm)),
        "years": years,
        "grade": np.digitize(harm + rng.logistic(size=n), [-1, 0, 1]),
        "cause": np.digitize(harm + rng.logistic(size=n), [-1, 0.5]),
    }
    clinic = rng.integers(0, 25, n)
    others = {
        "weights": {"sampling": rng.uniform(1, 4, n).round(2)},
        "cluster": {"clinic": [f"C{each}" for each in clinic]},
        "order": {"week": rng.permutation(n)},
        "impute": {"urea": np.where(rng.random(n) < 0.2, np.nan, (6 + harm + rng.normal(size=n)).round(1))},
        "score": {"points": (5 + 2 * harm + rng.normal(size=n)).round()},
        "risk": {"predicted": expit(harm + rng.normal(0, 0.5, n)).round(3)},
        "sites": {"centre": np.array(["East", "North", "West"])[clinic % 3]},
    }
    table = table.assign(**{name: outcomes[name] for name in outcomes if name in outcome_of(chosen).values()})
    return table.assign(**{name: values for each in others if each in chosen for name, values in others[each].items()})


def outcome_of(chosen):
    return next(spec for kind, spec in OUTCOMES.items() if kind in chosen)


def settings(chosen):
    """The study file, but for how its table is stored."""
    outcome = outcome_of(chosen)
    roles = {"weights": "sampling", "cluster": "clinic", "order": "week"}
    data = {"path": "table.csv"} | {key: column for key, column in roles.items() if key in chosen}
    study = {"data": data, "outcomes": [outcome], "derive": {}, "methods": {}, "validation": {"folds": 2}}
    if "cohort" not in chosen:
        data["design"] = "factorial"
    if "exposure" in chosen:
        study["exposure"] = "treated"
    if "subgroups" in chosen:
        study["subgroups"] = ["sex"]
    if chosen & {"splines", "impute"}:
        regression = {"terms": ["treated", "age", "dose"], "splines": ["age"] * ("splines" in chosen)}
        imputed = {"terms": [*regression["terms"], "urea"], "impute": 3} if "impute" in chosen else {}
        study["regressions"] = [regression | imputed]
    equations = [
        {"kind": kind, "publish": "publish" in chosen} for kind in ("regression", "additive") if kind in chosen
    ]
    given = {"score": {"score": "points"}, "risk": {"risk": "predicted", "held_out": True}}
    columns = [model for name, model in given.items() if name in chosen]
    study["models"] = (equations or [{"kind": "decision_tree"}]) + columns
    if "sites" in chosen:
        study["validation"] = {"column": "centre"}
    if "bootstrap" in chosen:
        study["validation"]["bootstrap"] = 20
    if "round" in chosen:
        study["privacy"] = {"round": True}
    if "regions" in chosen:
        targets = [{"outcome": outcome["column"], "above": 1}] if chosen & {"number", "count", "ordinal"} else []
        study["methods"]["regions"] = {"targets": targets}
    if "trajectories" in chosen:
        study["methods"]["trajectories"] = {}
    return study


def write_study(folder, chosen):
    """Stores the people as the options say, and returns the study file."""
    table, study, rng = people(chosen), settings(chosen), np.random.default_rng(1)
    data, derive, column = study["data"], study["derive"], outcome_of(chosen)["column"]
    folder.mkdir(parents=True)
    if chosen & {"repeated ids", "collapse", "series", "long"}:
        data["id"] = "person"
        table["person"] = rng.permutation(len(table)) + 1000
    if "repeated ids" in chosen:  # those of one clinic and centre stay together
        together = table.sort_values([name for name in ("centre", "clinic", "week") if name in table] or "person")
        groups = together.groupby([name for name in ("centre", "clinic") if name in table] or np.zeros(len(table)))
        table["person"] = together.person.where(groups.cumcount() % 2 == 0).ffill().astype(int)
    if "long" in chosen:
        ids = table.person.unique()
        marked = pd.DataFrame({"person": ids[rng.random(len(ids)) < 0.5], "name": "marker"})
        marked.to_csv(folder / "long.csv", index=False)
        data["long"] = {"path": "long.csv", "id": "person", "feature": "name"}
    if "derive" in chosen:
        table = table.assign(dose=table.dose * 2).rename(columns={"dose": "double"})
        derive["dose"], data["exclude"] = "double / 2", ["double"]
    if chosen & {"collapse", "series"}:  # only the last row holds the outcome
        steps = [table.assign(day=day) for day in range(DAYS)]
        table = pd.concat(steps, ignore_index=True)
        table["level"] = table.pop(column) - (DAYS - 1 - table.day)
        derive[column] = "last(level)" if "series" in chosen else "max(level)"
        data |= {"series": "day"} if "series" in chosen else {"collapse": True}
    if "dictionary" in chosen:
        levels = {"sex": "1, Male | 2, Female", "treated": "0, Usual care | 1, New drug"}
        rows = [(name, label, "mg" * (name == "dose"), levels.get(name)) for name, label in LABELS.items()]
        pd.DataFrame(rows, columns=["name", "label", "unit", "levels"]).to_csv(folder / "names.csv", index=False)
        data["dictionary"] = "names.csv"
    table.to_csv(folder / "table.csv", index=False)
    (folder / "study.toml").write_text(tomli_w.dumps(study), encoding="utf-8")
    return folder / "study.toml"
