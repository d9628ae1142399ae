"""Random streams that depend on names, never on the order of work."""

import hashlib

import numpy as np


def stream(seed: int, *names: object) -> np.random.Generator:
    digest = hashlib.sha256(repr(tuple(map(str, names))).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16], "little")])
