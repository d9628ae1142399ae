"""How much data is read. Each check runs before the memory is spent, wherever the format allows."""

from reportgen.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_BYTES = 5_000_000_000
# No table that is this large packs this tightly, and stopping here is quicker than reading on to MAX_BYTES.
MAX_PACKING, PACKING_CHECKED_FROM = 200, 1_000_000_000
MAX_LINE_BYTES = 16_000_000
MAX_LEVELS = 1_000
# A workbook is held whole, at some 60 bytes a cell.
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_WORKBOOK_CELLS = 50_000_000

_SPARE_COLUMNS = 100  # for the id and the outcomes, beside the features


def check_shape(source: str, rows: int, columns: int, long: bool = False) -> None:
    """In long form a row is one stored cell."""
    if columns > MAX_COLUMNS + _SPARE_COLUMNS:
        raise InputError(f"{source} is over the limit of {MAX_COLUMNS:,} features. Remove some, or split the study.")
    if rows > MAX_ROWS and not long:
        raise InputError(f"{source} is over the limit of {MAX_ROWS:,} rows. Save a random sample of the rows.")
    if rows * (1 if long else columns) > MAX_CELLS:
        raise InputError(
            f"{source} is over the limit of {MAX_CELLS:,} stored cells. Save fewer rows or columns"
            + ("." if long else ", or give features that are mostly 0 in long form, under [data.long].")
        )


def check_size(source: str, size: int, packed: int | None = None) -> None:
    if packed and size > max(PACKING_CHECKED_FROM, packed * MAX_PACKING):
        raise InputError(
            f"{source} grows over {MAX_PACKING}-fold once decompressed, which is the limit past "
            f"{PACKING_CHECKED_FROM / 1e9:g} GB. If it is what you expect, decompress it first."
        )
    if size > MAX_BYTES:
        raise InputError(
            f"{source} is over the limit of {MAX_BYTES / 1e9:g} GB, once decompressed. Save fewer rows or columns."
        )
