"""Months and weekdays in calendar order, on the pages.

The data's own order of levels settles ties for the reference and the order of a model's inputs. This one is for
reading only, so it can afford to guess: it knows several languages, and lets a few other levels follow at the end.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from reportgen.results.slugs import plain_slug

MONTHS = (
    "january february march april may june july august september october november december",
    "januar februar marz april mai juni juli august september oktober november dezember",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro marco abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
)
WEEKDAYS = (
    "monday tuesday wednesday thursday friday saturday sunday",
    "montag dienstag mittwoch donnerstag freitag samstag sonntag",
    "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
    "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "lunes martes miercoles jueves viernes sabado domingo",
    "segunda-feira terca-feira quarta-feira quinta-feira sexta-feira sabado domingo",
    "lunedi martedi mercoledi giovedi venerdi sabato domenica",
)
FEWEST = 3
"""Levels that make a calendar, and letters that make an abbreviation."""


def _places(languages: Sequence[str]) -> dict[str, int]:
    """Each name and abbreviation that has one meaning. "jui" has two."""
    meanings = defaultdict(set)
    for names in languages:
        for place, name in enumerate(names.split()):
            for end in range(FEWEST, len(name) + 1):
                meanings[name[:end]].add(place)
    return {word: min(places) for word, places in meanings.items() if len(places) == 1}


CALENDARS = (_places(MONTHS), _places(WEEKDAYS))


def in_calendar_order(table: pd.DataFrame, settled: Collection[str]) -> pd.DataFrame:
    """With each feature's rows moved among their own places. The study file orders the levels of those `settled`."""
    if "case" in table:  # a case has one level of each feature
        return table
    for owner, column in (("other", "other_level"), ("feature", "level")):
        if owner in table and column in table and _may_hold_calendars(table[column]):
            table = table.iloc[_order(table, owner, column, settled)].reset_index(drop=True)
    return table


def _may_hold_calendars(levels: pd.Series) -> bool:
    words = {plain_slug(str(level)) for level in levels.unique()}
    return any(len(words & calendar.keys()) >= FEWEST for calendar in CALENDARS)


def _order(table: pd.DataFrame, owner: str, column: str, settled: Collection[str]) -> np.ndarray:
    order = np.arange(len(table))
    # A curve of one crowd stays together.
    line = table["line"].to_numpy(dtype=float, na_value=np.nan) if "line" in table else np.zeros(len(table))
    named = np.flatnonzero(table[column].notna())
    for feature, within in table.iloc[named].groupby(owner, sort=False).indices.items():
        rows = named[within]
        codes, levels = table[column].iloc[rows].factorize()
        if feature not in settled and (places := _calendar_places(levels.tolist())):
            order[rows] = rows[np.lexsort((np.array(places)[codes], line[rows]))]
    return order


def _calendar_places(levels: Sequence[str]) -> list[int] | None:
    """None unless most levels are of one calendar, and in alphabetical order. Any other order was chosen."""
    words = [plain_slug(level) for level in levels]
    for calendar in CALENDARS:
        dated = [level.casefold() for level, word in zip(levels, words, strict=True) if word in calendar]
        if len(dated) >= FEWEST and 2 * len(dated) > len(levels) and dated == sorted(dated):
            return [calendar.get(word, len(calendar)) for word in words]
    return None
