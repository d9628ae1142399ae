"""A synthetic table with numbers, levels and missing values, and estimators of every supported sort fitted to it."""

from functools import cache

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble, linear_model, neighbors, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, PolynomialFeatures, StandardScaler

NUMBERS, LEVELS = ["age", "lactate", "visits", "noise"], ["unit", "grade"]


@cache
def table(seed=0, rows=400):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "age": rng.normal(60, 15, rows),
            "unit": pd.Categorical(rng.choice(["a", "b", "c", "d", "e", None], rows)),
            "lactate": np.where(rng.random(rows) < 0.2, np.nan, rng.lognormal(size=rows).round(1)),
            "grade": pd.Categorical(rng.choice([10, 20, 30], rows)),
            "visits": rng.poisson(2, rows).astype(float),
            "noise": rng.normal(size=rows),
        }
    )
    score = (x.age - 60) / 15 + np.log1p(x.lactate.fillna(6)) + 2 * x.unit.isin(["b", "d"]) * (x.visits > 1) - 2
    score += 1.5 * (x.grade == 20)
    return x, (rng.logistic(size=rows) < score).astype(int).to_numpy(), (score + rng.normal(size=rows)).to_numpy()


def prepared(*steps, encoder=None):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    return make_pipeline(make_column_transformer((numbers, NUMBERS), (encoder or OneHotEncoder(), LEVELS)), *steps)


SMALL = {"n_estimators": 12, "random_state": 0}
ON_NUMBERS = {
    "forest": lambda: ensemble.RandomForestClassifier(**SMALL),
    "forest_regressor": lambda: ensemble.RandomForestRegressor(min_samples_leaf=3, **SMALL),
    "extra_trees": lambda: ensemble.ExtraTreesClassifier(min_samples_leaf=2, **SMALL),
    "tree": lambda: tree.DecisionTreeClassifier(random_state=0),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=15),
    "histogram_regressor": lambda: ensemble.HistGradientBoostingRegressor(max_iter=15),
    "lightgbm": lambda: lightgbm.LGBMClassifier(verbose=-1, n_jobs=1, **SMALL),
    "lightgbm_regressor": lambda: lightgbm.LGBMRegressor(verbose=-1, n_jobs=1, **SMALL),
    "xgboost": lambda: xgboost.XGBClassifier(n_jobs=1, **SMALL),
    "xgboost_regressor": lambda: xgboost.XGBRegressor(n_jobs=1, **SMALL),
}
ON_COMPLETE_NUMBERS = {
    "boosting": lambda: ensemble.GradientBoostingClassifier(**SMALL),
    "boosting_regressor": lambda: ensemble.GradientBoostingRegressor(**SMALL),
    "adaboost": lambda: ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=2), **SMALL),
}
ON_LEVELS = {
    "histogram_levels": lambda: ensemble.HistGradientBoostingClassifier(max_iter=10, max_leaf_nodes=8),
    "lightgbm_levels": lambda: lightgbm.LGBMClassifier(verbose=-1, min_data_per_group=5, n_jobs=1, **SMALL),
    "xgboost_levels": lambda: xgboost.XGBClassifier(enable_categorical=True, max_depth=3, n_jobs=1, **SMALL),
    "forest_pipeline": lambda: prepared(ensemble.RandomForestClassifier(max_depth=5, **SMALL)),
    "histogram_pipeline": lambda: prepared(
        ensemble.HistGradientBoostingRegressor(max_iter=10, categorical_features=[5, 6]), encoder=OrdinalEncoder()
    ),
    "logistic_pipeline": lambda: prepared(linear_model.LogisticRegression()),
    "lasso_pipeline": lambda: prepared(linear_model.Lasso(0.1)),
}
GENERAL = {
    "neighbours": lambda: prepared(neighbors.KNeighborsClassifier(15)),
    "polynomial": lambda: prepared(PolynomialFeatures(), linear_model.Ridge()),
    "adaboost_regressor": lambda: prepared(ensemble.AdaBoostRegressor(**SMALL)),
}
TUNED = ON_NUMBERS | ON_COMPLETE_NUMBERS | ON_LEVELS


def columns_for(name, x):
    return x[NUMBERS] if name in ON_NUMBERS else x[NUMBERS].fillna(0) if name in ON_COMPLETE_NUMBERS else x


@cache
def example(name):
    """The fitted estimator, with rows and outcomes that it has not seen."""
    estimator = (TUNED | GENERAL)[name]()
    (x, *outcomes), (new_x, *new_outcomes) = table(), table(1, 150)
    which = 0 if hasattr(estimator, "predict_proba") else 1
    return estimator.fit(columns_for(name, x), outcomes[which]), columns_for(name, new_x), new_outcomes[which]


def predicted(estimator, x):
    return estimator.predict_proba(x)[:, 1] if hasattr(estimator, "predict_proba") else estimator.predict(x)


def tolerance(name):
    """XGBoost adds its leaves in float32."""
    return 1e-5 if "xgboost" in name else 1e-10
