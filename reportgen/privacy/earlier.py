"""Rule 7, releases: a report must not give away the few people by whom it differs from one of its study's releases.

A release holds no rows, so this works from the two sets of tables alone. Where their totals are within k:

- If the totals differ, all rows are coarsened. Which rows had stayed the same would itself describe those people.
- If they are equal, so are all rows of each feature whose numbers moved, and each joint fit that moved.
- With the same people, the gate has already held this report's groups against each other. What is left is a group
  that only the release has, such as those above another cutoff. New groups that may be close to one are coarsened.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.privacy.anchoring import coarsened, counterparts
from reportgen.results.gated import Results
from reportgen.results.schema import Schema
from reportgen.results.tables import EFFECTS, schema_of

WITNESSES = {"summary": 1e-9, "summary_by_outcome": 1e-9, "risk_curves": 1e-9} | dict.fromkeys(EFFECTS, 1e-6)
"""Tables in which a crude estimate moves only if the data do, with the share by which arithmetic alone can move it."""
Marks = dict[str, np.ndarray]
"""For each table, which of its rows."""


def is_close(new: Results, old: Results) -> bool:
    """Of `old`, this needs only the table of outcomes."""
    return new.about.min_cell > 1 and bool(_close_outcomes(new, old))


def held_against(new: Results, releases: Sequence[Results]) -> Results:
    """`new` as it may stand beside these releases. It is the same object where nothing has to change."""
    marked = [(old, _marks(new, old)) for old in releases if is_close(new, old)]
    marked = [(old, marks) for old, marks in marked if any(rows.any() for rows in marks.values())]
    if not marked:
        return new
    # A release that was itself coarsened says no more than the one that it was held against.
    anchor, _ = min(marked, key=lambda each: (bool(each[0].about.coarsened), -sum(map(np.sum, each[1].values()))))
    marks = {name: np.any([own[name] for _, own in marked], axis=0) for name in marked[0][1]}
    names = [old.about.release for old, _ in marked]
    notice = (
        f"Some figures are rounded and marked ≈, because this report may differ from release {', '.join(names)} by "
        f"fewer than {new.about.min_cell} people, whom a reader of both could single out. For exact figures, build "
        "into another site with --out, and share only one of the two."
    )
    notices = list(dict.fromkeys([*new.about.notices, notice]))
    about = new.about.model_copy(update={"coarsened": names, "notices": notices})
    return replace(new, about=about, tables=_coarsened(new, anchor, marks))


def as_published(recomputed: Results, published: Results) -> Results:
    """Coarsened where `published` is, so that the two are equal if each published figure is a fair rounding."""
    if not published.about.coarsened:
        return recomputed
    marks = {
        name: counterparts(table, published.tables.get(name), schema)["status"].eq("rounded").to_numpy()
        for name, table, schema in _declared(recomputed)
    }
    return replace(recomputed, tables=_coarsened(recomputed, published, marks, checking=True))


def _coarsened(new: Results, old: Results, marks: Marks, checking: bool = False) -> dict[str, pd.DataFrame]:
    changed = {name: coarsened(new, old, name, rows, checking) for name, rows in marks.items() if rows.any()}
    return new.tables | changed


def _declared(results: Results) -> Iterator[tuple[str, pd.DataFrame, Schema]]:
    for name, table in results.tables.items():
        schema = schema_of(name, results.about.kind)
        if schema and (schema.counts or schema.statistics) and name != "privacy":
            yield name, table, schema


def _close_outcomes(new: Results, old: Results) -> dict[str, bool]:
    """The outcomes whose totals are within k of the release's, and whether they differ at all."""
    pairs = new.tables["outcomes"].merge(old.tables["outcomes"], how="cross", suffixes=("", "_old"))
    alike = pairs["outcome"].eq(pairs["outcome_old"])
    # An outcome under a new name may be an old one.
    shared = pairs.loc[alike, "outcome"]
    pairs = pairs[alike | ~(pairs["outcome"].isin(shared) | pairs["outcome_old"].isin(shared))]
    people, events = ((pairs[key] - pairs[f"{key}_old"]).astype(float).abs().fillna(0) for key in ("n", "events"))
    same_outcome = alike[pairs.index]
    gap = np.maximum(people, events.where(same_outcome, 0))
    rounded = pairs["status"].ne("exact") | pairs["status_old"].ne("exact")
    moved = ~np.isclose(pairs["estimate"], pairs["estimate_old"], rtol=1e-9, atol=1e-12, equal_nan=True) & same_outcome
    pairs = pairs.assign(differs=(gap > 0) | moved)[gap < new.about.min_cell + rounded]
    return pairs.groupby("outcome")["differs"].any().to_dict()


def _marks(new: Results, old: Results) -> Marks:
    close = _close_outcomes(new, old)
    differing = [outcome for outcome, differs in close.items() if differs]
    same = [outcome for outcome, differs in close.items() if not differs]
    changed = _changed_features(new, old, same)
    regrouped = _regrouped(new, old) if same else {}
    marks = {}
    for name, table, schema in _declared(new):
        rows = _about(table, differing)
        if same:
            own = table.filter(["feature", "other"]).isin(changed).any(axis=1).to_numpy() | regrouped.get(name, False)
            if changed:
                before = counterparts(table, old.tables.get(name), schema)
                numbers = [each for each in schema.names("statistic") if schema.columns[each].dtype != "str"]
                own |= _joint(table) & _moved(table, before, numbers, 1e-6)
            rows = rows | (own & _about(table, same))
        marks[name] = rows & table["status"].ne("withheld").to_numpy()
    return marks


def _about(table: pd.DataFrame, outcomes: list[str]) -> np.ndarray:
    """A row that names no outcome is about all of them."""
    if "outcome" not in table or not outcomes:
        return np.full(len(table), bool(outcomes))
    return (table["outcome"].isin(outcomes) | table["outcome"].isna()).to_numpy()


def _joint(table: pd.DataFrame) -> np.ndarray:
    """The rows that rest on several features at once."""
    if "model" in table:
        return table["model"].notna().to_numpy()
    return table["adjusted"].fillna(False).to_numpy(bool) if "adjusted" in table else np.zeros(len(table), bool)


def _moved(table: pd.DataFrame, before: pd.DataFrame, columns: list[str], tolerance: float) -> np.ndarray:
    now, then = (each[columns].to_numpy(float, na_value=np.nan) for each in (table, before))
    return (abs(now - then) > tolerance * abs(then) + 1e-12).any(axis=1)


def _changed_features(new: Results, old: Results, outcomes: list[str]) -> list[str]:
    changed: set[str] = set()
    compared = False
    same_rounding = len({(each.about.min_cell, each.about.versions.get("reportgen")) for each in (new, old)}) == 1
    for name, table, schema in _declared(new):
        if name in WITNESSES and name in old.tables:
            before = counterparts(table, old.tables[name], schema)
            alike = table.filter(["status", "fit"]).fillna("") == before.filter(["status", "fit"]).fillna("")
            crude = (
                (alike.all(axis=1) & (table["status"].eq("exact") | same_rounding)).to_numpy()
                & ~_joint(table)
                & _about(table, outcomes)
            )
            moved = _moved(table, before, ["estimate", *schema.names("count")], WITNESSES[name])
            changed |= set(table.loc[crude & moved, "feature"])
            compared = True
    if not compared and new.about.data_sha256 != old.about.data_sha256:
        return list(new.tables["columns"]["feature"])
    return sorted(changed)


def _regrouped(new: Results, old: Results) -> Marks:
    """Rows with a count that only `new` has, where the release alone has one of that feature, or one within k."""
    now, then = _counts(new), _counts(old)
    keys = ["feature", "count"]
    gained, lost = (
        own[~pd.MultiIndex.from_frame(own[keys]).isin(pd.MultiIndex.from_frame(other[keys]))]
        for own, other in ((now, then), (then, now))
    )
    k = new.about.min_cell
    near = {count + gap for count in lost["count"].unique() for gap in range(1 - k, k) if gap}
    risky = gained[gained["feature"].isin(lost["feature"]) | gained["count"].isin(near)]
    return {
        str(name): np.isin(np.arange(len(new.tables[str(name)])), rows["row"]) for name, rows in risky.groupby("table")
    }


def _counts(results: Results) -> pd.DataFrame:
    """Each exact count of a feature's people. A model's groups lie in its predictions, and no one can name them."""
    parts = [pd.DataFrame({"table": [], "row": [], "feature": [], "count": []}, dtype=object)]
    for name, table, schema in _declared(results):
        if "feature" in table:
            rows = table.assign(table=name, row=np.arange(len(table)))[table["status"].eq("exact") & ~_joint(table)]
            parts += [rows[["table", "row", "feature"]].assign(count=rows[key]) for key in schema.names("count")]
    return pd.concat(parts, ignore_index=True).dropna().astype({"row": int, "count": int})
