"""How far the default model falls behind the better of a linear model and boosting, on each observational study.

    python benchmarks/default_model.py FOLDER

FOLDER holds a folder for each study. The limits are 0.02 of AUC or C, and 0.03 of R² or deviance explained.
"""

import sys
from pathlib import Path

import reportgen
from reportgen.study.file import load_study

LIMITS = {"auc": 0.02, "c_index": 0.02, "r2": 0.03, "deviance_explained": 0.03}
KINDS = ["auto", "linear", "gradient_boosting"]


def main(folder, pattern="*/*.toml", seed=0):
    for path in sorted(Path(folder).glob(pattern)):
        study = load_study(path)
        if study.factorial:
            continue
        settings = {"methods": {"run": ["performance"]}, "seed": int(seed), "min_cell": 1, "jobs": 1, "cache": False}
        validation = study.validation.model_dump(exclude_unset=True, exclude={"bootstrap"})
        table = reportgen.analyze(path, models=KINDS, validation=validation, regressions=[], **settings).table(
            "performance"
        )
        scores = table[table.metric.isin(LIMITS)].pivot(index=["outcome", "metric"], columns="model", values="estimate")
        for (outcome, metric), row in scores.iterrows():
            gap = row[KINDS[1:]].max() - row["auto"]
            figures = ", ".join(f"{kind} {row[kind]:.3f}" for kind in KINDS)
            miss = "  MISS" if gap > LIMITS[metric] else ""
            print(
                f"{path.parent.name}/{path.stem} {outcome} {metric}: {figures}; behind by {gap:.3f}{miss}", flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
