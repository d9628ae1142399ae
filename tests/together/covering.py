"""A few studies that between them hold every pair of options that can go together."""

import random
from itertools import combinations, product

from tests.together.options import OPTIONS

FACTORIAL = ("grid", "hypercube")
REFUSALS = [
    (FACTORIAL, ("survival", "competing", "count", "ordinal"), "factorial.* type and time"),
    (FACTORIAL, ("weights",), "factorial.* weights"),
    (FACTORIAL, ("cluster", "order"), "factorial.* cluster and order"),
    (FACTORIAL, ("long",), r"factorial.* \[data.long\]"),
    (FACTORIAL, ("exposure", "splines", "impute", "subgroups"), "factorial.* exposure, subgroups and regressions"),
    (FACTORIAL, ("score", "risk"), "factorial.* score or risk"),
    (FACTORIAL, ("sites",), "factorial.* validation.column"),
    (("cohort",), ("regions",), "regions.*factorial"),
    (("cohort",), ("trajectories",), "trajectories.*factorial"),
    (("round",), ("trajectories",), "trajectories.* privacy.round"),
    (("cluster",), ("order",), "cluster and order"),
    (("number", "count", "ordinal"), ("risk",), "not an event, so it has no risk"),
    (("classes",), ("score", "risk"), "(score|risk).* classes"),
    (("competing",), ("publish",), "competing.* publish"),
]
REFUSED = {pair: reason for ones, others, reason in REFUSALS for pair in product(ones, others)}
"""Each pair that cannot go together, and what its message must name."""
ALWAYS = ("design", "outcome")
"""The axes on which every study has an option."""
TRIES = 60


def agree(one, other):
    on_one_axis = OPTIONS[one].axis and OPTIONS[one].axis == OPTIONS[other].axis
    return not on_one_axis and (one, other) not in REFUSED and (other, one) not in REFUSED


def pairs(chosen):
    return set(combinations(sorted(chosen), 2))


def completed(chosen):
    """With what its options need, and a design and an outcome. None if there is no such study."""
    wanted = [OPTIONS[name].needs for name in chosen if OPTIONS[name].needs]
    wanted += [tuple(name for name in OPTIONS if OPTIONS[name].axis == axis) for axis in ALWAYS]
    for added in product(*(names for names in wanted if not set(chosen) & set(names))):
        if all(agree(*pair) for pair in pairs({*chosen, *added}) - pairs(chosen)):
            return frozenset({*chosen, *added})
    return None


def possible_pairs():
    return {pair for pair in pairs(OPTIONS) if agree(*pair) and completed(pair)}


def covering(seed=0):
    """Greedy: of some random studies around a pair that is left, keep the one that holds most of those left."""
    rng, left, studies = random.Random(seed), possible_pairs(), []

    def around(pair):
        chosen = set(pair)
        for name in rng.sample(list(OPTIONS), len(OPTIONS)):
            helps = any(tuple(sorted((name, other))) in left for other in chosen)
            if name not in chosen and helps and all(agree(name, other) for other in chosen):
                chosen |= {name} if completed(chosen | {name}) else set()
        return completed(chosen)

    while left:
        tried = [around(pair) for pair in rng.choices(sorted(left), k=TRIES)]
        studies.append(max(tried, key=lambda chosen: len(pairs(chosen) & left)))
        left -= pairs(studies[-1])
    return studies
