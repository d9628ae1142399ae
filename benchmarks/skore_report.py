"""The nearest that skore comes to a report: scores, an ROC curve and permutation importance, on 40 features.

    python benchmarks/skore_report.py TABLE OUT

For the PhysioNet 2012 table, with boosting like that of a default build, five folds and five shuffles.
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from skore import CrossValidationReport

OUTCOME, LEFT_OUT = "In-hospital_death", ["recordid", "Survival", "Length_of_stay"]
BOOSTING = {"learning_rate": 0.07, "max_iter": 110, "max_leaf_nodes": 6, "max_features": 0.25, "l2_regularization": 3}


def main(table, out):
    stays, out = pd.read_csv(table), Path(out)
    x = stays.drop(columns=[OUTCOME, *LEFT_OUT]).iloc[:, :40]
    report = CrossValidationReport(HistGradientBoostingClassifier(**BOOSTING), x, stays[OUTCOME], pos_label=1)
    out.mkdir()
    report.metrics.summarize().frame().to_csv(out / "scores.csv")
    report.metrics.roc().plot().savefig(out / "roc.png")
    report.inspection.permutation_importance(n_repeats=5, seed=0).plot().savefig(out / "permutation.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
