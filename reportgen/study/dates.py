"""A date as people type it. Days are counted from the start of 1970."""

from __future__ import annotations

import math
import re
from datetime import date

_EPOCH = date(1970, 1, 1).toordinal()
YEARS = range(1800, 2201)
"""Outside these, a date is a slip or a placeholder."""
_MONTH_NAMES = (
    "january januar janvier enero",
    "february februar février febrero",
    "march märz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
MONTHS = tuple(names.split()[0] for names in _MONTH_NAMES)
"""In English."""
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_FILLERS = {"st", "nd", "rd", "th", "er", "of", "de", "年", "月", "日", "년", "월", "일"}
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[AaPp]\.?[Mm]\.?)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?"
MOMENT = rf"^(?P<day>.*?)(?:(?:T|,? +|:)(?P<clock>{CLOCK}))?$"
_CLOCK_PARTS = re.compile(r"(\d+):(\d\d)(?::([\d.,]+))? ?(?:([ap])\.?m\.?)? ?(?:z|utc|gmt|([-+])(\d\d):?(\d\d)?)?")


def day_number(year: int, month: int, day: int) -> float:
    """NaN for a date that does not exist."""
    try:
        return float(date(year, month, day).toordinal() - _EPOCH) if year in YEARS else math.nan
    except (ValueError, OverflowError):
        return math.nan


def day_readings(text: str) -> tuple[float, float] | None:
    """The day with its day first, and with its month first. None if the text has not the form of a date."""
    parts = [part for part in re.findall(r"[0-9]+|[^\W\d_]+", _WEEKDAY.sub("", text.lower())) if part not in _FILLERS]
    numbers, words = [part for part in parts if part.isdecimal()], [part for part in parts if not part.isdecimal()]
    if len(words) > 1 or len(text) > 40:
        return None
    if words:
        if (month := _month(words[0])) is None or len(numbers) not in (1, 2):
            return None
        if len(numbers) == 1:  # "Jan-20" may as well be a day without a year
            return _one_reading(numbers[0], month, 1) if len(numbers[0]) == 4 else None
        year, day = numbers if len(numbers[0]) == 4 else reversed(numbers)
        return _one_reading(year, month, day)
    match [len(number) for number in numbers]:
        case [8]:
            return _one_reading(numbers[0][:4], numbers[0][4:6], numbers[0][6:])
        case [4, 1 | 2]:
            return _one_reading(numbers[0], numbers[1], 1)
        case [1 | 2, 4]:
            return _one_reading(numbers[1], numbers[0], 1)
        case [4, 1 | 2, 1 | 2]:
            return _one_reading(*numbers)
        case [1 | 2, 1 | 2, 2 | 4]:
            first, second, year = numbers
            return day_number(_year(year), int(second), int(first)), day_number(_year(year), int(first), int(second))
    return None


def has_short_year(text: str) -> bool:
    return not re.search(r"\d{4}", text)


def part_of_day(clock: str) -> float:
    """A time of day as a share of one, in UTC if it names its zone. NaN for a time that does not exist."""
    if not (match := _CLOCK_PARTS.fullmatch(clock.lower().strip())):
        return math.nan if clock else 0.0
    hour, minute, second, half, sign, zone_hours, zone_minutes = match.groups()
    hours, seconds = int(hour), float((second or "0").replace(",", "."))
    if hours > (12 if half else 24) or int(minute) > 59 or seconds >= 61:
        return math.nan
    if half:
        hours = hours % 12 + 12 * (half == "p")
    ahead = (int(zone_hours) * 60 + int(zone_minutes or 0)) * (1 if sign == "+" else -1) if sign else 0
    return (hours * 3600 + (int(minute) - ahead) * 60 + seconds) / 86400


def typed_date(text: str, day_first: bool | None) -> float:
    """A date in the study file. Raises ValueError with the cause and the fix."""
    moment = re.match(MOMENT, " ".join(text.split()))
    if not moment or (both := day_readings(moment["day"])) is None:
        raise ValueError(f'"{text}" is not a date. Write it as "2020-01-31"')
    clock = part_of_day(moment["clock"] or "")
    possible = [day + clock for day in both if not math.isnan(day + clock)]
    if not possible:
        raise ValueError(f'"{text}" is a date that does not exist. Correct it')
    if len(set(possible)) > 1 and day_first is None:
        raise ValueError(f'"{text}" could have its day or its month first. Put the year first, as in "2020-01-31"')
    return possible[0 if day_first else -1]


def spelled_date(days: float) -> str:
    day, minutes = date.fromordinal(_EPOCH + math.floor(days)), round(days % 1 * 1440)
    clock = f", {minutes // 60:02}:{minutes % 60:02}" if minutes else ""
    return f"{day.day} {MONTHS[day.month - 1].title()} {day.year}{clock}"


def _one_reading(year: str, month: int | str, day: int | str) -> tuple[float, float]:
    number = day_number(_year(year), int(month), int(day))
    return number, number


def _year(digits: str) -> int:
    """Two digits are the latest such year that is not in the future."""
    if len(digits) != 2:
        return int(digits)
    return 2000 + int(digits) - 100 * (2000 + int(digits) > date.today().year)


def _month(word: str) -> int | None:
    months = [i for i, names in enumerate(_MONTH_NAMES, 1) if any(name.startswith(word) for name in names.split())]
    return months[0] if len(months) == 1 and len(word) >= 3 else None
