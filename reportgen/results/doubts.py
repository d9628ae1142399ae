"""What a column may really be, though it was read as an ordinary number."""

from typing import Literal

Doubt = Literal["codes", "id", "follow_up"]
CLAUSES: dict[Doubt, str] = {
    "codes": "if its numbers are amounts or grades, and not mere codes",
    "id": "but it may be only an id or a row number",
    "follow_up": "but it looks like the length of follow-up, which the event itself cuts short",
}
"""How a claim about such a feature ends."""
