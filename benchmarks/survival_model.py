"""Times a boosted survival model beside scikit-survival's forest and boosting, on the same folds and one thread.

    python benchmarks/survival_model.py STUDY [PYTHON]

STUDY is a study file with a time-to-event outcome, such as the Rotterdam breast cancer cohort's. PYTHON is an
interpreter that has scikit-survival, which pins scikit-learn and so needs an environment of its own. Our time includes
preparing the rows, tuning, and predicting. The peers are fitted once, untuned. Times are CPU seconds for each fold.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def peers(file):
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
    from sksurv.util import Surv

    stored = np.load(file)
    x, y, fold = stored["x"], Surv.from_arrays(stored["event"], stored["time"]), stored["fold"]
    models = {
        "scikit-survival, forest": RandomSurvivalForest(min_samples_leaf=15, n_jobs=1, random_state=0),
        "scikit-survival, boosting": GradientBoostingSurvivalAnalysis(random_state=0),
    }
    results = {}
    for name, model in models.items():
        start = time.process_time()
        risks = [model.fit(x[fold != k], y[fold != k]).predict(x[fold == k]).tolist() for k in np.unique(fold)]
        results[name] = time.process_time() - start, risks
    print(json.dumps(results))


def main(study_file, python=None):
    from threadpoolctl import threadpool_limits

    from reportgen.data import read_dataset
    from reportgen.models.folds import split
    from reportgen.models.training import fit_fold
    from reportgen.stats.censored_scores import concordance_per_row
    from reportgen.study.file import load_study
    from reportgen.study.models import ModelSpec

    study, spec = load_study(study_file), ModelSpec(kind="gradient_boosting")
    data = read_dataset(study)
    data = data.for_outcome(data.outcomes[0])
    splits, follow_up, event = split(data, study.validation, 0), data.outcome.time, data.outcome.values == 1
    fit_fold(data, spec, *splits[0], 0)  # loads the libraries
    with threadpool_limits(1):
        start = time.process_time()
        risks = [fit_fold(data, spec, train, test, 0).predictions for train, test in splits]
        results = {"reportgen": (time.process_time() - start, risks)}
    if python:
        fold = np.empty(len(data), dtype=int)
        for k, (_, test) in enumerate(splits):
            fold[test] = k
        x = np.where(np.isnan(data.rows()), np.nanmedian(data.rows(), axis=0), data.rows())
        with tempfile.TemporaryDirectory() as folder:
            np.savez(file := Path(folder, "rows.npz"), x=x, time=follow_up, event=event, fold=fold)
            results |= json.loads(subprocess.check_output([python, __file__, "--peers", file]))
    for name, (seconds, risks) in results.items():
        parts = zip(splits, risks, strict=True)
        c = np.mean(
            [concordance_per_row(follow_up[test], event[test], np.array(own)).mean() for (_, test), own in parts]
        )
        print(f"{name:26} {seconds / len(splits):6.2f} s  {seconds / results['reportgen'][0]:5.1f} times  C {c:.3f}")


if __name__ == "__main__":
    peers(sys.argv[2]) if sys.argv[1] == "--peers" else main(*sys.argv[1:])
