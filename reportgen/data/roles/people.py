"""Whose each row is, and which rows are not independent. An id that repeats is found even if the study omits it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen.data.columns import suspects
from reportgen.data.columns.personal import are_personal
from reportgen.data.dataset import Notice
from reportgen.data.date_spelling import are_dates
from reportgen.data.ids import people, read_ids
from reportgen.data.readers.table import RawTable
from reportgen.data.roles.follow_up import is_follow_up_name
from reportgen.data.roles.glimpse import Seen, glimpse, rank_correlation
from reportgen.data.roles.repeats import RowPairs, Signs
from reportgen.data.spelling import toml_value
from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study

_MOST_COLUMNS = 80
_FEWEST_GROUPS = 8
_USUAL_VISITS = 15
_SEX = re.compile(r"^(?:sex|gender|male|female)$")
_NUMBERED = re.compile(r"\D{0,12}\d+[a-z]?|[\da-f-]{8,}|[a-z\d]+(?:[-_/][a-z]*\d+)+", re.I)


@dataclass(frozen=True)
class Grouping:
    id: str | None = None
    """The column that tells people apart."""
    person: Array | None = None
    cluster_column: str | None = None
    cluster: Array | None = None
    notices: tuple[Notice, ...] = ()
    times: Array | None = None
    """Each row's time, where the clusters are blocks of it."""


@dataclass(frozen=True)
class _Guess:
    name: str
    role: Literal["id", "cluster"]
    strength: tuple[bool, bool, int, int]


def find_grouping(study: Study, table: RawTable) -> Grouping:
    declared = study.data.id or None
    grouping = Grouping(declared, _people(table, declared) if declared else None, study.data.cluster)
    if not study.factorial and study.data.id is not False and grouping.person is None:
        grouping = _with_guess(study, table, grouping)
    if grouping.cluster_column:
        cluster, notices = whole_people(_clusters(table, grouping.cluster_column), grouping.person)
        grouping = replace(grouping, cluster=cluster, notices=grouping.notices + notices)
    return grouping


def whole_people(cluster: Array, person: Array | None) -> tuple[Array, tuple[Notice, ...]]:
    """Clusters that split no one's rows, since a person must not both train and test a model."""
    if person is None:
        return cluster, ()
    first = cluster[np.unique(person, return_index=True)[1]][person]
    if (first == cluster).all():
        return cluster, ()
    notice = Notice("Some people have rows in several clusters. All their rows count with the first.")
    return np.unique(first, return_inverse=True)[1], (notice,)


def _people(table: RawTable, name: str) -> Array | None:
    person = people(table, name)
    if person is not None and (blank := read_ids(table, name)[0] < 0).any():
        raise _blank_id(table, name, int(blank.argmax()))
    return person


def _blank_id(table: RawTable, name: str, row: int) -> InputError:
    return InputError(
        f'{table.where(row)}: "{name}" is empty, and people have several rows, so it is unclear whose row this is. '
        "Fill in the id on every row, or delete such rows. If the column does not identify people, set id = false "
        "under [data]."
    )


def _clusters(table: RawTable, name: str) -> Array:
    codes, _ = read_ids(table, name)
    if (blank := codes < 0).any():
        raise InputError(
            f'{table.where(int(blank.argmax()))}: the cluster "{name}" is empty. Fill it in, or delete such rows.'
        )
    codes = np.unique(codes, return_inverse=True)[1]
    if codes.max() < 3:
        raise InputError(
            f'data.cluster: "{name}" has fewer than 4 values, which are too few to give intervals. '
            "Remove cluster, and the column becomes a feature."
        )
    return codes


def _with_guess(study: Study, table: RawTable, grouping: Grouping) -> Grouping:
    outcomes = [spec.column for spec in study.outcomes]
    names = list(table.columns)
    names = [*outcomes, *names[:_MOST_COLUMNS], *names[-10:], *filter(suspects.is_id_name, names[:2000])]
    seen = glimpse(table, list(dict.fromkeys(names))[: 2 * _MOST_COLUMNS])
    settled = {*study.reserved_columns, *study.stated_features, study.data.order}
    open_columns = [column for name, column in seen.items() if name not in settled or name == grouping.id]
    for column in open_columns:
        _check_filled_once(table, column, seen, declared=column.name == grouping.id)
    candidates = [column for column in open_columns if column.name != grouping.id and _could_label(column)]
    if not candidates:
        return grouping
    comparison, targets = RowPairs(list(seen.values())), [seen[name] for name in outcomes]
    guesses = [guess for column in candidates if (guess := _guess(column, comparison.signs(column), targets))]
    guesses.sort(key=lambda guess: guess.strength, reverse=True)
    for guess in guesses:
        if guess.role == "id" and (person := _people(table, guess.name)) is not None:
            return replace(grouping, id=guess.name, person=person, notices=(id_notice(guess.name),))
    if not (grouping.cluster_column or study.data.order):
        for guess in guesses:
            if guess.role == "cluster" and (read_ids(table, guess.name)[0] >= 0).all():
                return replace(grouping, cluster_column=guess.name, notices=(_cluster_notice(guess.name),))
    return grouping


def _could_label(column: Seen) -> bool:
    """Whether its values could be labels, and some of them repeat. A person's id may repeat only on unseen rows."""
    groups, rows = len(column.distinct), column.counts.sum()
    if groups < 2 or (not column.is_text and (column.distinct != column.distinct.round()).any()):
        return False
    if suspects.is_person_name(column.name):
        return groups > 2 or rows < 20
    if groups == rows or column.counts.max() > 0.3 * rows or rows < len(column.codes) / 2:
        return False
    if column.is_text and are_dates(column.distinct[:50].tolist()):
        return False
    return groups >= 5 if suspects.is_id_name(column.name) else groups >= _FEWEST_GROUPS


def _guess(column: Seen, signs: Signs, outcomes: list[Seen]) -> _Guess | None:
    name, groups = column.name, len(column.distinct)
    worded = column.is_text and not all(map(_NUMBERED.fullmatch, column.distinct[:200]))
    personal = column.is_text and are_personal(name, column.distinct.tolist())
    named = suspects.is_id_name(name) and not personal
    # A label for each code, such as a diagnosis beside its number, is the same column twice.
    traits = [trait for trait in signs.traits if not (trait.is_text and len(trait.distinct) == groups)]
    measured = any(not trait.is_text and len(trait.distinct) >= 5 for trait in traits)
    described = (len(traits) >= 2 and measured) or any(trait is outcome for trait in traits for outcome in outcomes)
    followed = any(suspects.is_occasion_name(visit.name) for visit in signs.visits)

    numbers_people = suspects.is_word_for_person(name) or (suspects.is_record_name(name) and groups > 20)
    by_name = named and (suspects.is_person_name(name) or (numbers_people and not worded))

    if personal or (worded and not named):
        shown = (described and measured) or (followed and signs.together)
    elif named:
        shown = by_name or described or bool(signs.visits and (followed or signs.together))
        shown = shown or (groups > 20 and bool(traits or signs.alike or signs.together))
    elif not _shaped_as_ids(column):
        return None
    elif not (column.is_text or signs.together) and any(_SEX.search(suspects.words(each.name)) for each in signs.mixed):
        return None  # such as days of follow-up, whose ties share an outcome
    else:
        trending = any(abs(rank_correlation(column.ranks, outcome.ranks)) > 0.5 for outcome in outcomes)
        long_labels = column.is_text or column.distinct[0] >= 1000
        counted = not column.is_text and groups > 20 and column.distinct[0] <= 1
        shown = (
            described
            or bool(traits and (signs.together or signs.visits))
            or (followed and (long_labels or bool(signs.alike) or (signs.together and not trending)))
            or (long_labels and len(signs.alike) + signs.together >= 2)
            or (counted and bool(traits or signs.alike))
            or (_is_register(column) and (signs.together or column.counts.var() < 0.3 * (column.counts.mean() - 1)))
        )
    if not shown:
        return None
    # A ward or a diagnosis has traits too, but more rows than a person, and no age or sex.
    crowded = column.counts.mean() > _USUAL_VISITS and not (by_name or followed or personal)
    human = any(suspects.is_trait_name(trait.name) for trait in signs.constant)
    crowded = crowded and not human
    if crowded and not (named or signs.together):
        return None
    group = crowded or suspects.is_group_name(name) or (worded and not (personal or named or human))
    if group and groups <= 20 and not followed:  # a few sites are a feature
        return None
    strength = (suspects.is_person_name(name) and suspects.words(name) != "id", named, len(signs.constant), groups)
    return _Guess(name, "cluster" if group else "id", strength)


def _is_register(column: Seen) -> bool:
    """Many labels of one make, such as P001 or 260782, with a few rows each."""
    if len(column.distinct) <= 20 or not 1.5 < column.counts.mean() <= _USUAL_VISITS:
        return False
    if not column.is_text:
        return bool(column.distinct[0] >= 1000 or suspects.is_record_name(column.name))
    labels = column.distinct[:200]
    numbered = all(re.search(r"\d{3}", label) for label in labels)  # E11 is more likely a diagnosis
    return (numbered and len({re.sub(r"\d", "", label) for label in labels}) == 1) or min(map(len, labels)) >= 12


def _shaped_as_ids(column: Seen) -> bool:
    """Numbered one after another, or with long numbers that are not round. Ages, years and prices are not."""
    if column.is_text:
        return True
    low, high = column.distinct[[0, -1]]
    quantity = suspects.is_quantity_name(column.name) or is_follow_up_name(column.name)
    if low < 0 or high == np.inf or quantity or 1900 <= low <= high <= 2100:
        return False
    dense = len(column.distinct) > min((high - low) / 2, 500)  # a glimpse shows few of a long register's numbers
    serial = dense and column.counts.std() < 0.8 * column.counts.mean()
    long = low >= 1000 or (low >= 100 and len(column.distinct) > min(20, (high - low) / 5))
    return bool(serial or (long and np.mean(column.distinct % 5 == 0) < 0.6))


def _check_filled_once(table: RawTable, column: Seen, seen: dict[str, Seen], declared: bool) -> None:
    """Refuse an id that stands only on each person's first row, as merged cells leave it when saved as text."""
    filled = column.codes >= 0
    if not (declared or suspects.is_id_name(column.name)) or not filled[0] or filled.mean() > 0.75:
        return
    if len(column.distinct) < 5 or column.counts.max() > 1:
        return
    block = np.cumsum(filled) - 1
    signs = RowPairs(list(seen.values())).signs(Seen(column.name, np.arange(block[-1] + 1), block))
    if signs.constant or signs.visits or signs.alike or np.ptp(np.bincount(block)) == 0:
        raise _blank_id(table, column.name, int(filled.argmin()))


def id_notice(name: str) -> Notice:
    return Notice(
        f'"{name}" repeats as an id does, so rows that share it count as one person, and intervals and folds allow '
        f"for that. Under [data], id = {toml_value(name)} confirms this. If it marks groups of people, set "
        f"cluster = {toml_value(name)}; if neither, id = false.",
        headline=f'Rows with the same "{name}" are taken to be one person.',
    )


def _cluster_notice(name: str) -> Notice:
    return Notice(
        f'Rows that share a value of "{name}" belong together, so intervals and folds treat each value as one '
        f"cluster, and it is no feature. Under [data], cluster = {toml_value(name)} confirms this. If it identifies "
        f"people, set id = {toml_value(name)}; if neither, id = false.",
        headline=f'Rows are taken in groups, by "{name}".',
    )
