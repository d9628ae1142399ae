"""A clean table into a Dataset."""

from __future__ import annotations

import hashlib
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.dataset import ColumnReading, Dataset, Feature, Outcome, Reading
from reportgen.errors import InputError
from reportgen.study import FeatureSpec, Study


def _shown(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _load(study: Study) -> pd.DataFrame:
    data = study.data
    path = study.folder / data.path
    if path.suffix in (".xlsx", ".dta", ".parquet"):
        return {".xlsx": pd.read_excel, ".dta": pd.read_stata, ".parquet": pd.read_parquet}[path.suffix](path)
    skip = 6 if path.read_bytes().startswith(b'"BehaviorSpace') else 0
    return pd.read_csv(path, skiprows=skip, names=data.columns, na_values=data.missing)


def assemble(study: Study, frame: pd.DataFrame | None) -> Dataset:
    data, split = study.data, study.validation.column
    table = (_load(study) if frame is None else frame).rename(columns=lambda name: str(name).strip())
    rows_read, digest = len(table), hashlib.sha256(table.to_csv().encode()).hexdigest()
    for keep in data.keep:
        column = table[keep.column]
        low, high = -np.inf if keep.min is None else keep.min, np.inf if keep.max is None else keep.max
        table = table[column.isin(keep.values) if keep.values else column.between(low, high)]
    outcomes = []
    for wanted in study.outcomes:
        y = table[wanted.column].map(lambda v: {"yes": 1, "no": 0}.get(str(v).lower(), v))
        if wanted.event is None and y.nunique() <= 2 and set(y.dropna()) != {0, 1}:
            raise InputError(f'Outcome "{wanted.column}" has no clear event. Set event.')
        event = wanted.event or ([1] if y.nunique() == 2 else None)
        values = np.where(y.isna(), np.nan, y.isin(event)) if event else y.to_numpy(float)
        outcomes.append(Outcome(wanted.column, bool(event), values, event and ", ".join(map(_shown, event))))
    roles = {data.id: "id", split: "split"} | {o.name: "outcome" for o in outcomes}
    features, columns, readings = [], [], []
    for name in table:
        spec = study.features.get(name) or FeatureSpec()
        x = table[name].mask(table[name].isin(spec.missing))
        chosen = any(name == p or fnmatchcase(name, p) for p in data.features)
        chosen &= not any(name == p or fnmatchcase(name, p) for p in data.exclude) and not name.startswith("Unnamed")
        if name in roles or not chosen or x.nunique() < 2:
            readings.append(ColumnReading(name, roles.get(name, "left_out"), "number"))
            continue
        numeric = x.dtype.kind in "iuf" and spec.type != "category"
        if numeric and (x.nunique() > 2 or study.factorial or spec.type == "number"):
            features.append(Feature(name, "number", per=spec.per or 1.0, cutoffs=tuple(spec.cutoffs), range=spec.range))
            columns.append(x.to_numpy(float))
        else:
            raw = sorted(x.dropna().drop_duplicates().tolist())
            zero = next((v for v in raw if _shown(v).lower() in ("0", "no", "false")), x.mode()[0])
            reference = raw.index(zero if spec.reference is None else spec.reference)
            if len(raw) == 2 and reference:
                raw, reference = raw[::-1], 0
            kind = "binary" if len(raw) == 2 else "category"
            features.append(Feature(name, kind, tuple(map(_shown, raw)), tuple(raw), reference))
            columns.append(x.astype(object).map({v: i for i, v in enumerate(raw)}).to_numpy(float))
        readings.append(ColumnReading(name, "feature", features[-1].kind))
    matrix = np.array(columns).reshape(len(columns), len(table)).T
    if long := data.long:
        pairs = pd.read_csv(study.folder / long.path)
        codes, ids = pd.factorize(pairs[long.feature], sort=True)
        rows = pd.Index(table[data.id]).get_indexer(pairs[long.id])
        cells = pairs[long.value].to_numpy(float) if long.value else np.ones(len(pairs))
        block = sparse.csc_array((cells, (rows, codes)), shape=(len(table), len(ids)))
        block = block[:, used := np.flatnonzero((block.max(axis=0) != block.min(axis=0)).toarray())]
        for name, top in zip(ids[used], block.max(axis=0).toarray(), strict=True):
            features.append(Feature(str(name), "binary", ("0", "1"), (0, 1)) if top == 1 else Feature(str(name), "number"))
            readings.append(ColumnReading(str(name), "feature", features[-1].kind))
        matrix = sparse.hstack([sparse.csc_array(matrix), block], format="csc")
    person = pd.factorize(table[data.id])[0] if data.id and not table[data.id].is_unique else None
    test = table[split].isin(study.validation.test).to_numpy() if split else None
    reading = Reading(digest, "table", rows_read, (), tuple(readings))
    return Dataset(tuple(features), matrix, tuple(outcomes), person, None, test, reading)
