"""Whether texts look like dates or times. This is looser than reading them, so that no date becomes a category."""

from __future__ import annotations

import re
from collections.abc import Sequence

from reportgen.study.dates import MONTHS

_MONTH = f"(?:{'|'.join([*MONTHS, 'sept', *(month[:3] for month in MONTHS)])})"
_DAY = r"\d{1,2}(?:st|nd|rd|th|er)?"
_DATE = "|".join(
    [
        r"\d{4}[-/.] ?\d{1,2}[-/.] ?\d{1,2}\.?",
        r"\d{1,2}[-/.] ?\d{1,2}[-/.] ?(?:\d{4}|\d{2})",
        r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/(?:19|20)\d\d",
        rf"(?:{_DAY}[-/. ]*)?{_MONTH}[-/., ]*(?:\d{{4}}|\d{{2}})",
        rf"{_DAY}[-/ ]{_MONTH}",
        rf"(?:\d{{4}}[-/ ])?{_MONTH}[-/. ]+{_DAY}(?:[-/, ]+\d{{2,4}})?",
        rf"{_DAY}[-/. ]+(?:de )?[^\W\d]{{3,}}[-/., ]+(?:de )?(?:19|20)\d\d",
        r"\d{4} ?[年년] ?\d{1,2} ?[月월](?: ?\d{1,2} ?[日일])?",
        r"\d{8}(?=t\d)",
    ]
)
_TIME = r"(?:\d+ days?,? )?\d{1,2}:\d\d:\d\d(?:[.,]\d+)?(?: ?[ap]m)?|\d{1,2}:\d\d ?[ap]m|[012]\d:[0-5]\d"
_MOMENT = re.compile(rf"(?:[^\W\d]{{2,}}\.?,? )?(?:{_DATE})(?:(?:t|,? |:)\d{{1,2}}[:.]?\d\d.*)?|{_TIME}", re.I)


def are_dates(texts: Sequence[str]) -> bool:
    """Whether most of these distinct values are dates or times. A stray "unknown" does not make a category."""
    # A few of the form 1:20 are ratios; many are times of day.
    clocks = len(texts) > 10
    moments = (_MOMENT.fullmatch(text) or (clocks and re.fullmatch(r"\d:[0-5]\d", text)) for text in texts)
    return sum(map(bool, moments)) * 2 > len(texts)
