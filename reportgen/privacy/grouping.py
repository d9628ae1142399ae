"""Form a feature's Profile: its bins or levels, merged until each may be counted."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from reportgen.data.dataset import Feature
from reportgen.outcomes.tally import Tally
from reportgen.privacy.cells import enough_people, few, reached_by, safe
from reportgen.privacy.merging import Binning, candidate_edges, merged_cuts, merged_levels
from reportgen.privacy.profile import TOO_FEW, Group, Guests, Profile, joined

MERGED_LEVELS = "Other (merged)"
ONE_VALUE = "It has one value only."


def profile(feature: Feature, tally: Tally, min_cell: int, binning: Binning) -> Profile:
    measured = int(tally.x.searchsorted(np.nan))
    unmeasured = None
    if measured < len(tally):
        name = _unused("missing", feature.levels)
        unmeasured = Group(slice(measured, len(tally)), name, withheld=not safe(tally[measured:], min_cell))
    bare = Profile(feature, tally, measured, min_cell, unmeasured=unmeasured)
    if measured == 0:
        return replace(bare, withheld="No one with this outcome has a value." if min_cell == 1 else TOO_FEW)
    found = _binned(bare, binning) if feature.numeric else _levelled(bare)
    if found.withheld is None and not safe(found.known, min_cell):
        return replace(found, formed=(), withheld=TOO_FEW)
    return found


def _unused(name: str, taken: tuple[str, ...]) -> str:
    while name in taken:
        name = f"({name})"
    return name


def _guests(bare: Profile, outside: list[tuple[slice, int]]) -> tuple[Guests, ...]:
    """Those among the people outside the groups, each with an anchor, who may not be counted."""
    return tuple(
        Guests(span, anchor, whole=not enough_people(bare.tally[span], bare.min_cell))
        for span, anchor in outside
        if span.start < span.stop and not safe(bare.tally[span], bare.min_cell)
    )


def _safe_as_host(bare: Profile, spans: list[slice]) -> bool:
    return safe(bare.tally[joined(spans + [each.entries for each in bare.guests_of(spans)])], bare.min_cell)


def _levelled(bare: Profile) -> Profile:
    tally, feature, min_cell = bare.tally, bare.feature, bare.min_cell
    starts = tally.x.searchsorted(np.arange(len(feature.levels) + 1)).tolist()
    spans = {code: slice(start, stop) for code, (start, stop) in enumerate(pairwise(starts)) if start < stop}
    people = {code: tally.people(span) for code, span in spans.items()}
    common = tuple(code for code in spans if people[code] >= min_cell)
    if bare.unmeasured:
        largest = spans[max(people, key=people.__getitem__)]
        bare = replace(bare, guests=_guests(bare, [(slice(bare.measured, len(tally)), largest.start)]))

    def enough(codes: list[int]) -> bool:
        return codes[0] in common or not few(tally.people(joined([spans[code] for code in codes])), min_cell)

    sets = merged_levels(
        people, feature.reference, [enough, lambda codes: _safe_as_host(bare, [spans[c] for c in codes])]
    )
    if len(sets) < 2:
        return replace(bare, common=common, withheld=ONE_VALUE if min_cell == 1 else TOO_FEW)

    def group(codes: list[int]) -> Group:
        name = feature.levels[codes[0]]
        if len(codes) > 1:
            named = len(codes) <= 3 and set(codes) <= set(common)
            name = _unused(" + ".join(feature.levels[c] for c in codes) if named else MERGED_LEVELS, feature.levels)
        return bare.group([spans[code] for code in codes], level=name, codes=tuple(codes))

    reference = max(range(len(sets)), key=lambda i: (feature.reference in sets[i], sum(people[c] for c in sets[i])))
    return replace(bare, formed=tuple(map(group, sets)), reference=reference, common=common)


def _nearly_binary_and_small(known: Tally, min_cell: int) -> bool:
    """A number that is mostly one value is nearly a yes/no feature, and its mean tells the count of the rest."""
    if min_cell == 1 or (not known.by_row and (known.single or 2 * known.rows.max() < known.size)):
        return False
    usual = known.x == known.quantiles([0.5])[0]
    if len(known.distinct()) == 2:
        return not all(safe(known[known.x == x], min_cell) for x in known.distinct())
    return 2 * known.rows[usual].sum() > known.rows.sum() and not safe(known[~usual], min_cell)


def _binned(bare: Profile, binning: Binning) -> Profile:
    known, feature, min_cell = bare.known, bare.feature, bare.min_cell
    limits = reached_by(known, min_cell)
    if limits is None:
        return replace(bare, withheld=ONE_VALUE if min_cell == 1 else TOO_FEW)
    if _nearly_binary_and_small(known, min_cell):
        return replace(bare, limits=limits, withheld=TOO_FEW)
    low, high = feature.range or (-np.inf, np.inf)
    first, last = int(known.x.searchsorted(low)), int(known.x.searchsorted(high, side="right"))
    inside = known[first:last] if feature.range else known
    if len(inside) == 0 or not safe(inside, min_cell):
        return replace(bare, limits=limits, guests=_guests(bare, [(slice(bare.measured, len(bare.tally)), -1)]))

    outside = [slice(0, first), slice(last, bare.measured), slice(bare.measured, len(bare.tally))]
    if len(inside) < len(bare.tally):
        few_rows = [bare.tally[span].size if few(bare.tally.people(span), min_cell) else 0 for span in outside]
        # The middle of the middle bin, so that the same bin is the host however many its guests are.
        rank = (inside.size + sum(few_rows)) * (binning.bins // 2 + 0.5) / binning.bins - few_rows[0] - few_rows[2] / 2
        middle = int(inside.ends()[:-1].searchsorted(rank))
        bare = replace(bare, guests=_guests(bare, list(zip(outside, (first, last - 1, first + middle), strict=True))))
    return replace(bare, limits=limits, formed=partial(_bins, bare, limits, first, last, binning))


def _bins(bare: Profile, limits: tuple[float, float], first: int, last: int, binning: Binning) -> tuple[Group, ...]:
    inside, feature, min_cell = bare.tally[first:last], bare.feature, bare.min_cell
    # The sizes of quantile bins tell how many rows were binned, so guests who are few are ranked with their hosts.
    ends = inside.ends()
    for each in bare.guests:
        ends[each.anchor - first :] += bare.tally[each.entries].size if each.whole else 0
    span = (reached_by(inside, min_cell) if feature.range else limits) or (float(inside.quantiles([0.5])[0]),) * 2
    outer = feature.range if feature.range and binning.binning == "width" else span
    edges = candidate_edges(inside, ends, outer, feature, binning).tolist()
    at = inside.x.searchsorted(edges, side="right").tolist()
    # Several edges fall at one cut where no value lies between them; a cutoff then speaks for all.
    cutoffs = {cut: edge for cut, edge in zip(at, edges, strict=True) if edge in feature.cutoffs}
    highs = dict(zip(at[::-1], edges[::-1], strict=True)) | cutoffs
    lows = (dict(zip(at, edges, strict=True)) if binning.binning == "width" else highs) | cutoffs

    def size(start: int, stop: int) -> int:
        return int(ends[stop - 1] - (ends[start - 1] if start else 0))

    def enough(start: int, stop: int) -> bool:
        return (size(start, stop) if inside.sample.person is None else inside.people(slice(start, stop))) >= min_cell

    def countable(start: int, stop: int) -> bool:
        return _safe_as_host(bare, [slice(first + start, first + stop)])

    cuts = merged_cuts([0, *sorted(set(at)), len(inside)], set(cutoffs), size, [enough, countable])
    ranks = np.append(0, ends[np.array(cuts[1:]) - 1])
    medians = np.clip(inside.at_ranks((ranks[:-1] + ranks[1:] - 1) / 2, ends), *span).tolist()
    return tuple(
        bare.group(
            [slice(first + start, first + stop)], x=x, low=lows.get(start, outer[0]), high=highs.get(stop, outer[1])
        )
        for (start, stop), x in zip(pairwise(cuts), medians, strict=True)
    )
