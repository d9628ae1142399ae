"""Results as findings and pages read them: by outcome, model and feature, with labels."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from reportgen.results.calendars import in_calendar_order
from reportgen.results.gated import Results
from reportgen.results.schema import UnknownColumnError
from reportgen.results.slugs import slugs
from reportgen.results.tables import SHARED, is_declared, schema_of
from reportgen.results.times import duration_text
from reportgen.study.settings import Site

P = ParamSpec("P")
T = TypeVar("T")
MODEL_KINDS = {
    "adaboost": "AdaBoost",
    "additive": "Additive model",
    "auto": "Default model",
    "knn": "Nearest neighbours",
    "lasso": "LASSO",
    "lightgbm": "LightGBM",
    "linear": "Linear model",
    "xgboost": "XGBoost",
}
OHDSI_NAME = re.compile(
    r"(?P<domain>.{1,60}?) (?:during )?(?P<window>(?:day|any time prior) .{1,30})"
    r" days relative to index: (?P<subject>.+)"
)


class Row(dict[str, Any]):
    """A table's row, in which a null is None. An empty Row stands for one that is absent, and is null throughout."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    else:
        __getattr__ = dict.__getitem__  # no Python frame, since a site reads millions of these

    def __missing__(self, name: str) -> None:
        if self or not is_declared(name):
            raise UnknownColumnError(f"{name!r} is not among the columns {list(self)}")


@dataclass(frozen=True)
class Rows:
    """Some rows of a table. Cheap to make, because a site asks for tens of thousands."""

    columns: dict[str, np.ndarray]
    index: np.ndarray

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, name: str) -> np.ndarray:
        """A column: floats with NaN, or objects with None."""
        return self.columns[name][self.index]

    def __iter__(self) -> Iterator[Row]:
        lists = [[each if each == each else None for each in self[name].tolist()] for name in self.columns]
        return (Row(zip(self.columns, values, strict=True)) for values in zip(*lists, strict=True))

    def where(self, keep: np.ndarray) -> Rows:
        """By a mask, or by positions."""
        return Rows(self.columns, self.index[keep])

    @property
    def first(self) -> Row:
        """The first row, or an empty one."""
        if not len(self):
            return Row()
        values = {name: column.item(self.index[0]) for name, column in self.columns.items()}
        return Row({name: value if value == value else None for name, value in values.items()})

    @property
    def estimated(self) -> Rows:
        return self.where(~np.isnan(self["estimate"].astype(float, copy=False)))

    def largest(self, most: int, by: str = "estimate", size: bool = False) -> Rows:
        """Largest first; with `size`, whatever the sign."""
        values = abs(self[by].astype(float)) if size else self[by].astype(float)
        order = np.argsort(-values, kind="stable")[:most]
        return self.where(order[~np.isnan(values[order])])


@dataclass(frozen=True)
class Variable:
    """A feature or an outcome, as readers know it."""

    name: str
    label: str
    unit: str | None
    kind: str
    """number, binary or category for a feature; the name of its Kind for an outcome."""
    slug: str
    also: str = ""
    """Its other names, such as its column's."""
    chance: str = "risk"
    """What the probability of an outcome's event is called."""
    timed: bool = False
    """The outcome has a column of follow-up time."""
    time_unit: str | None = None
    horizon: str = ""
    """When its risks are given, such as "5 years"."""
    competing: bool = False
    """Other events can rule it out."""
    whole: bool = False
    """A number that has no fractions."""

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def binary(self) -> bool:
        return self.kind == "binary"

    def with_unit(self, text: str) -> str:
        return text if not self.unit else f"{text}%" if self.unit == "%" else f"{text} {self.unit}"


class Report:
    def __init__(self, results: Results) -> None:
        self.results, self.about, self.study = results, results.about, results.about.study
        self._columns: dict[str, dict[str, np.ndarray]] = {}
        self._codes: dict[tuple[str, str], np.ndarray | None] = {}
        self._indexes: dict[tuple[str, tuple[str, ...]], dict[Any, np.ndarray]] = {}
        self.derived: dict[Any, Any] = {}
        self.paged: set[str] = set(self.features)
        """The features that have a page. A design with very many narrows this before it draws."""

    @property
    def title(self) -> str:
        return self.study.get("title") or self.about.name

    @property
    def noun(self) -> str:
        return "factor" if self.about.kind == "factorial" else "feature"

    @property
    def weights(self) -> str | None:
        """The column that weights the rows."""
        return self.study.get("data", {}).get("weights")

    @property
    def most_pages(self) -> int:
        """How many features may have a page."""
        return self.study.get("site", {}).get("feature_pages", Site.model_fields["feature_pages"].default)

    def rows(self, table: str, **equal: object) -> Rows:
        """Such as `rows("ale", outcome=..., model=..., feature=...)`. An absent table has no rows."""
        columns = self._table(table)
        if unknown := equal.keys() - columns.keys():
            raise UnknownColumnError(f"the table {table!r} has no columns {sorted(unknown)}")
        if table not in self.results.tables:
            return Rows(columns, np.empty(0, dtype=int))
        if not equal:
            return Rows(columns, np.arange(len(self.results.tables[table])))
        keys = tuple(equal)
        if (table, keys) not in self._indexes:
            self._indexes[table, keys] = _index([(columns[key], self._codes.get((table, key))) for key in keys])
        return Rows(columns, self._indexes[table, keys].get(tuple(equal.values()), np.empty(0, dtype=int)))

    def _table(self, name: str) -> dict[str, np.ndarray]:
        """Its stored columns, and as nulls any declared or shared ones that it lacks."""
        if name not in self._columns:
            stored, schema = self.results.tables.get(name), schema_of(name, self.about.kind)
            if stored is None:
                if schema is None:
                    raise UnknownColumnError(f"no table is called {name!r}")
                stored = schema.frame([])
            ordered = [
                feature for feature, settings in self.study.get("features", {}).items() if settings.get("levels")
            ]
            stored, columns = in_calendar_order(stored, ordered), {}
            for key, values in stored.items():
                columns[str(key)], self._codes[name, str(key)] = _plain(values)
            for key, column in (SHARED.columns | (schema.columns if schema else {})).items():
                numeric = column.dtype in ("float64", "Int64")
                columns.setdefault(key, np.broadcast_to(np.array(np.nan if numeric else None), len(stored)))
            self._columns[name] = columns
        return self._columns[name]

    @cached_property
    def features(self) -> dict[str, Variable]:
        return _variables(list(self.rows("columns", role="feature")), "feature")

    @cached_property
    def outcomes(self) -> dict[str, Variable]:
        usual = "probability" if self.about.kind == "factorial" else "risk"
        outcomes = _variables(list(self.rows("outcomes")), "outcome")
        good = {spec["column"].casefold() for spec in self.study.get("outcomes", []) if spec.get("good")}

        def is_good(name: str) -> bool:
            return name in good or name.partition(": ")[0] in good  # each class of a column is named "column: class"

        return {
            name: replace(_timed(outcome, self._totals[name]), chance="chance" if is_good(name.casefold()) else usual)
            for name, outcome in outcomes.items()
        }

    @property
    def first_outcome(self) -> Variable:
        """Pages open on it, and list features in its order."""
        return next(iter(self.outcomes.values()))

    def totals(self, outcome: Variable) -> Row:
        """Its rows, people (`n`), events, and risk or mean (`estimate`)."""
        return self._totals[outcome.name]

    @cached_property
    def _totals(self) -> dict[str, Row]:
        return {row.outcome: row for row in self.rows("outcomes")}

    @cached_property
    def models(self) -> list[str]:
        """The names of the models that were fitted for any outcome."""
        return list(dict.fromkeys(row.model for row in self.rows("models") if row.scale))

    def models_of(self, outcome: Variable) -> list[str]:
        rows = self.rows("models", outcome=outcome.name)
        return [model for model, scale in zip(rows["model"], rows["scale"], strict=True) if isinstance(scale, str)]

    def model_label(self, model: str) -> str:
        """A model that the author did not name goes by its kind, in words."""
        if model not in self.rows("models", model=model)["kind"].tolist():
            return model
        return MODEL_KINDS.get(model, model.replace("_", " ").capitalize())

    def model_phrase(self, model: str, opening: bool = False) -> str:
        """For a sentence: "the random forest", "the XGBoost model", or the author's own name for it."""
        if (label := self.model_label(model)) == model:
            return label
        noun = label.lower() if label[1:].islower() else label
        noun += "" if noun.endswith(("model", "forest", "tree", "network")) else " model"
        return f"{'The' if opening else 'the'} {noun}"

    def label(self, feature: str) -> str:
        return self.features[feature].label if feature in self.features else feature

    def href(self, feature: str) -> str:
        """From the release's root, to the feature's page or else its row in the table of features."""
        if feature not in self.features:
            return "features.html"
        slug = self.features[feature].slug
        return f"features/{slug}.html" if feature in self.paged else f"features.html#f-{slug}"

    def settings(self, feature: str) -> dict[str, Any]:
        """The study file's table for this feature."""
        return self.study.get("features", {}).get(feature, {})


def per_report(compute: Callable[Concatenate[Report, P], T]) -> Callable[Concatenate[Report, P], T]:
    """Remember a function's results for as long as its Report lives."""

    @wraps(compute)
    def remembered(report: Report, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (compute, args, tuple(kwargs.items()))
        if key not in report.derived:
            report.derived[key] = compute(report, *args, **kwargs)
        return report.derived[key]

    return remembered


def _variables(rows: list[Row], key: str) -> dict[str, Variable]:
    labels = {row[key]: _subject_first(row.label or row[key]) for row in rows}
    slug, uses, variables = slugs(labels), Counter(labels.values()), {}
    for row in rows:
        name, label = row[key], labels[row[key]]
        also = " · ".join(other for other in dict.fromkeys([name, row.label or name]) if other != label)
        distinct = f"{label} [{name}]" if uses[label] > 1 and label != name else label
        variables[name] = Variable(name, distinct, row.unit, row.kind, slug[name], also, whole=bool(row.get("whole")))
    return variables


def _timed(outcome: Variable, row: Row) -> Variable:
    """The unit of an outcome that has a time is that of the time."""
    if row.time is None:
        return outcome
    horizon = "" if row.horizon is None else duration_text(row.horizon, row.unit)
    return replace(outcome, unit=None, timed=True, time_unit=row.unit, horizon=horizon, competing=bool(row.competing))


def _subject_first(label: str) -> str:
    """OHDSI's covariate names differ only after sixty letters, so what they are about is moved to the front."""
    if not (parts := OHDSI_NAME.fullmatch(label)):
        return label
    window = parts["window"].replace("any time prior through 0", "any time before").replace("through", "to")
    return f"{parts['subject']} ({parts['domain'].replace('_era', '').replace('_', ' ')}, {window})"


def _plain(values: pd.Series) -> tuple[np.ndarray, np.ndarray | None]:
    """A column as an array, and for text its codes, through which a million rows share a few strings."""
    if values.dtype.kind in "fiu":
        return values.to_numpy(dtype=float, na_value=np.nan), None
    codes, distinct = values.factorize()
    return np.array([*distinct.tolist(), None], dtype=object)[codes], codes.astype(np.int32)


def _index(keys: list[tuple[np.ndarray, np.ndarray | None]]) -> dict[Any, np.ndarray]:
    """The positions of the rows that have each combination of values. `keys` come from `_plain`."""
    codes = np.array([pd.factorize(values)[0] if given is None else given for values, given in keys])
    if not len(order := np.lexsort(codes)):
        return {}
    starts = np.flatnonzero(np.r_[True, np.diff(codes[:, order]).any(axis=0)])
    firsts = [[each if each == each else None for each in values[order[starts]].tolist()] for values, _ in keys]
    parts = (order[start:stop] for start, stop in pairwise([*starts.tolist(), len(order)]))
    return dict(zip(zip(*firsts, strict=True), parts, strict=True))
