"""The {name} in a data path."""

import re

NAME = re.compile(r"\{([^{}/]+)\}")
MAX_NAMES = 30


def wildcards(path: str) -> str:
    """The glob that matches the same files."""
    return NAME.sub("*", path)


def check_pattern(path: str) -> None:
    if len(NAME.findall(path)) > MAX_NAMES:
        raise ValueError(f"path is over the limit of {MAX_NAMES} names in braces; write * for some")
    if re.search(r"[}*]\{|\}\*", path):
        raise ValueError(
            "in path, nothing shows where a {name} ends or begins; put the text between it and its neighbour"
        )
