"""Stata, SPSS and SAS store a date as a number, and only its display format tells it from a quantity."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa

_DAY = 86_400
_MONTH, _YEAR = "month", "year"
# By package: the day that 0 stands for, and each family of formats with the seconds in one of its units.
_FORMATS: dict[str, tuple[str, dict[str, float | str]]] = {
    "Stata": (
        "1960-01-01",
        {
            r"%-?t[cC].*": 0.001,
            r"%-?(?:t[db]|d).*": _DAY,
            r"%-?tw.*": _DAY * 365.25 / 52,
            r"%-?tm.*": _MONTH,
            r"%-?tq.*": "quarter",
            r"%-?th.*": "half",
            r"%-?ty.*": _YEAR,
        },
    ),
    "SPSS": ("1582-10-14", {r"(?i:[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS|[DM]?TIME)[\d.]*": 1}),
    "SAS": (
        "1960-01-01",
        {
            r"(?i:DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|(?:[EB]|IS)8601(?:D[NTXZ]|L[XZ]|T[MXZ])|NLDATM[A-Z]*|[A-Z]{3}DFDT"
            r"|TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|NLTIM[A-Z]*)[\d.]*": 1,
            r"(?i:DATE|(?:DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN|JULDAY|PDJUL[GI]"
            r"|WEEKDAT[EX]|WORDDAT[EX]|DAY|DOWNAME|MONNAME|MONTH|QTRR?|WEEKDAY|YEAR|(?:YY)?WEEK[UVW]|(?:[EB]|IS)8601DA"
            r"|NLDATE[A-Z]*|[A-Z]{3}DF(?:DD|DE|DN|DWN|MN|MY|WDX|WKX)|MINGUO|NENGO|HDATE|HEBDATE)[\d.]*": _DAY,
        },
    ),
}
_MONTHS_IN = {_MONTH: 1, "quarter": 3, "half": 6, _YEAR: 12}
_FIRST, _LAST = np.datetime64("0001-01-01", "s"), np.datetime64("9999-12-31", "s")


def as_moments(values: pa.ChunkedArray, package: str, display: str) -> pa.ChunkedArray | None:
    """The numbers as moments, if the display format is one of dates or times. Impossible ones are missing."""
    start, units = _FORMATS[package.partition(" ")[0]]
    unit = next((unit for pattern, unit in units.items() if re.fullmatch(pattern, display)), None)
    if unit is None:
        return None
    numbers = values.cast(pa.float64()).to_numpy()
    known = np.abs(numbers) < 1e14
    numbers = np.where(known, numbers, 0)
    if isinstance(unit, str):
        origin = np.datetime64("0000-01" if unit == _YEAR else start, "M")
        moments = (origin + (numbers * _MONTHS_IN[unit]).astype("timedelta64[M]")).astype("datetime64[s]")
    else:
        moments = np.datetime64(start, "s") + np.round(numbers * unit).astype("timedelta64[s]")
    return pa.chunked_array([pa.array(moments, mask=~known | (moments < _FIRST) | (moments > _LAST))])
