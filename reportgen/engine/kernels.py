"""Compiled walks through a `Flat` ensemble.

A mispredicted branch costs more than several steps down a tree. So walks advance side by side, a step at a time, and
take their turns by arithmetic. Indices are unsigned, which spares numba's checks for negative ones. Callers allocate
all arrays, which keeps compilation short. The kernels share one file because numba's cache watches only their own.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from reportgen.stats.arrays import Array

u: Any = np.uint64
ONE = u(1)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compiled(function: Callable[..., Any]) -> Any:
        settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False, **options}
        try:
            return njit(cache=True, **settings)(function)
        except RuntimeError:  # no folder at all can be written, so each process compiles
            return njit(**settings)(function)

    return compiled


@kernel(forceinline=True, no_cpython_wrapper=True)
def _side(node: Any, sides: Array, x: float) -> Any:
    if node.levels:
        if x >= 0 and x < node.threshold and x == int(x):
            return u(sides[node.levels + u(x)])
        return u(node.other if x == x else node.missing)
    return u(x > node.threshold) | (u(x != x) & u(node.missing))


@kernel()
def find_leaves(nodes: Array, sides: Array, roots: Array, value: Array, x: Array, leaves: Array, scores: Array) -> None:
    """Each row's leaf in each tree, as (trees, rows). Adds their values to `scores`."""
    count = u(len(x))
    for block in range(u(0), count, u(512)):
        for tree in range(len(roots) - 1):
            at = leaves[tree]
            for start in range(u(block), min(u(block) + u(512), count), u(16)):
                rows = range(u(start), min(u(start) + u(16), count))
                for row in rows:
                    at[row] = roots[tree]
                moved = ONE
                while moved:
                    moved = u(0)
                    for row in rows:
                        node = nodes[at[row]]
                        child = node.left + _side(node, sides, x[row, node.column])
                        moved |= child ^ at[row]
                        at[row] = child
                for row in rows:
                    scores[row] += value[at[row]]


@kernel()
def mark_paths(nodes: Array, roots: Array, slot: Array, marks: Array) -> None:
    """For each node, the first two splits on its path that read a changed column, and the child taken at the first.

    The splits are stored plus one, so that 0 means none.
    """
    for tree in range(len(roots) - 1):
        root = u(roots[tree])
        marks[root, 0] = marks[root, 1] = marks[root, 2] = 0
        for k in range(root, u(roots[tree + 1])):
            left = u(nodes[k].left)
            if left == k:
                continue
            first, second, taken, fresh = u(marks[k, 0]), u(marks[k, 1]), u(marks[k, 2]), u(0)
            if slot[nodes[k].column] >= 0:
                if not first:
                    first, taken, fresh = k + ONE, left, ONE
                elif not second:
                    second = k + ONE
            marks[left, 0], marks[left, 1], marks[left, 2] = first, second, taken
            marks[left + ONE, 0], marks[left + ONE, 1], marks[left + ONE, 2] = first, second, taken + fresh


@kernel(forceinline=True, no_cpython_wrapper=True)
def _going_right(node: Any, sides: Array, values: Array, row: Any, slot: Any) -> Any:
    """A bit for each of the row's new values."""
    bits = u(0)
    for a in range(u(values.shape[2])):
        bits |= _side(node, sides, values[row, slot, a]) << u(a)
    return bits


@kernel()
def walk_changes(
    nodes: Array,
    sides: Array,
    value: Array,
    x: Array,
    leaves: Array,
    marks: Array,
    slot: Array,
    values: Array,
    walks: Array,
    scores: Array,
) -> None:
    """Adds to `scores` (rows, m) what setting the columns with a `slot` to `values` (1 or rows, slots, m) changes.

    A tree's answer changes only from the first split where a new value turns the other way. A row's new values
    walk together, as the bits of one number, until a split on a changed column parts them.
    """
    count, m, own = u(len(x)), u(values.shape[2]), u(len(values) > 1)
    step, everyone = u(walks.shape[1] - 1) // m, (ONE << m) - ONE
    at, row_of, bits, queue = walks[0], walks[1], walks[2], walks[3]
    for start in range(u(0), count, step):
        for tree in range(len(leaves)):
            leaf_of, found, made = leaves[tree], u(0), u(0)
            for row in range(u(start), min(u(start) + step, count)):
                queue[found] = row
                found += u(marks[leaf_of[row], 0] != 0)
            for i in range(found):
                row = u(queue[i])
                leaf = u(leaf_of[row])
                node, second, taken = nodes[marks[leaf, 0] - ONE], u(marks[leaf, 1]), u(marks[leaf, 2])
                went_right = taken - node.left
                turned = _going_right(node, sides, values, row * own, u(slot[node.column])) ^ (everyone * went_right)
                at[made], row_of[made], bits[made] = node.left + ONE - went_right, row, turned
                made += u(turned != 0)
                at[made], row_of[made], bits[made] = second - ONE, row, everyone ^ turned
                made += u(turned != everyone) & u(second != 0)
            for i in range(made):
                queue[i] = i
            waiting = made
            while waiting:
                walking, kept = waiting, u(0)
                for j in range(walking):
                    i = u(queue[j])
                    k = u(at[i])
                    node = nodes[k]
                    side = _side(node, sides, x[row_of[i], node.column])
                    if (slot[node.column] >= 0) & (node.left != k):
                        right = _going_right(node, sides, values, row_of[i] * own, u(slot[node.column])) & bits[i]
                        side = u(right == bits[i])
                        parted = u(right != 0) & (side ^ ONE)
                        at[made], row_of[made], bits[made], queue[waiting] = node.left + ONE, row_of[i], right, made
                        bits[i] ^= right * parted
                        made, waiting = made + parted, waiting + parted
                    at[i], queue[kept] = node.left + side, i
                    kept += u(node.left != k)
                for j in range(walking, waiting):
                    queue[kept] = queue[j]
                    kept += ONE
                waiting = kept
            for i in range(made):
                row, reached = u(row_of[i]), u(bits[i])
                gain = value[at[i]] - value[leaf_of[row]]
                for a in range(m):
                    scores[row, a] += gain * np.int64((reached >> u(a)) & ONE)


@kernel()
def walk_grid(
    nodes: Array,
    sides: Array,
    value: Array,
    x: Array,
    leaves: Array,
    marks: Array,
    column: int,
    cut: Array,
    walks: Array,
    steps: Array,
) -> None:
    """Adds to `steps` (rows, m + 1) the differences of the change in score along a rising grid for one column.

    A walk carries an interval of the grid, and divides it where it meets the column: `cut` points go left.
    """
    count, m = u(len(x)), u(steps.shape[1] - 1)
    step = u(walks.shape[1] - 1) // m
    at, row_of, low, high, queue = walks[0], walks[1], walks[2], walks[3], walks[4]
    for start in range(u(0), count, step):
        for tree in range(len(leaves)):
            leaf_of, found, made = leaves[tree], u(0), u(0)
            for row in range(u(start), min(u(start) + step, count)):
                queue[found] = row
                found += u(marks[leaf_of[row], 0] != 0)
            for i in range(found):
                row = u(queue[i])
                first = marks[leaf_of[row], 0] - ONE
                left, middle = u(nodes[first].left), u(cut[first])
                steps[row, 0] -= value[leaf_of[row]]
                at[made], row_of[made], low[made], high[made] = left, row, 0, middle
                made += u(middle > 0)
                at[made], row_of[made], low[made], high[made] = left + ONE, row, middle, m
                made += u(middle < m)
            for i in range(made):
                queue[i] = i
            waiting = made
            while waiting:
                walking, kept = waiting, u(0)
                for j in range(walking):
                    i = u(queue[j])
                    k = u(at[i])
                    node = nodes[k]
                    side = _side(node, sides, x[row_of[i], node.column])
                    if (node.column == column) & (node.left != k):
                        middle = u(cut[k])
                        side = u(middle <= low[i])
                        if (middle > low[i]) & (middle < high[i]):
                            at[made], row_of[made], low[made], high[made] = (
                                node.left + ONE,
                                row_of[i],
                                middle,
                                high[i],
                            )
                            high[i] = middle
                            queue[waiting] = made
                            made, waiting = made + ONE, waiting + ONE
                    at[i], queue[kept] = node.left + side, i
                    kept += u(node.left != k)
                for j in range(walking, waiting):
                    queue[kept] = queue[j]
                    kept += ONE
                waiting = kept
            for i in range(made):
                steps[row_of[i], low[i]] += value[at[i]]
                steps[row_of[i], high[i]] -= value[at[i]]


@kernel()
def trace_features(
    nodes: Array, roots: Array, value: Array, parent: Array, depths: Array, cover: Array, sizes: Array
) -> float:
    """What TreeSHAP needs of the trees alone. Returns their expected sum.

    Per node: in `depths`, its depth, its path's distinct columns, and the depth of the child taken at the last split on
    its own column (or 0); in `cover`, the share that reaches it, and the product of the shares at those earlier splits.
    """
    expected = 0.0
    for tree in range(len(roots) - 1):
        root = u(roots[tree])
        cover[root, 0] = 1
        for k in range(root, u(roots[tree + 1])):
            left = u(nodes[k].left)
            if left == k:
                expected += cover[k, 0] * value[k]
                continue
            cover[k, 1], child = 1, k
            while child != root:
                above = u(parent[child])
                if nodes[above].column == nodes[k].column:
                    depths[k, 2] = depths[child, 0]
                    cover[k, 1] = cover[above, 1] * (value[above] if nodes[above].left == child else 1 - value[above])
                    break
                child = above
            for child in (left, left + ONE):
                parent[child], depths[child, 0] = k, depths[k, 0] + 1
                depths[child, 1] = depths[k, 1] + (depths[k, 2] == 0)
                cover[child, 0] = cover[k, 0] * (value[k] if child == left else 1 - value[k])
            sizes[tree] = max(sizes[tree], depths[left, 1])
    return expected


@kernel(fastmath={"contract"})
def tree_shap(
    nodes: Array,
    sides: Array,
    roots: Array,
    value: Array,
    depths: Array,
    cover: Array,
    sizes: Array,
    points: Array,
    weights: Array,
    x: Array,
    path: Array,
    down: Array,
    up: Array,
    masks: Array,
    phi: Array,
) -> None:
    """Adds path-dependent SHAP values to `phi`. It and `x` are (columns, rows), for one block of rows.

    If each feature is known with chance t, a split with share f sends a row left with weight f + pull * t / F. Here
    pull is (goes left - f) for a row that followed the feature's earlier splits, else 0, F = z (1 - t) + t, and z is
    the product of those splits' shares. The feature gains the integral over t of pull * z / F^2 * (weight that
    reaches the split) * (left subtree's value - right subtree's). The sum is a polynomial, so quadrature is exact.
    """
    rows = range(u(x.shape[1]))
    follows, goes_right, pull = masks[0], masks[1], masks[2]
    for tree in range(len(roots) - 1):
        count = (sizes[tree] + 1) // 2
        depth = 0 if count else -1
        path[0, 0], path[0, 1] = roots[tree], 0
        while depth >= 0:
            k, stage = u(path[depth, 0]), path[depth, 1]
            node, f, z, d = nodes[k], value[k], cover[k, 1], u(depth)
            left, earlier, pulls = u(node.left), u(depths[k, 2]), pull[d]
            if stage == 0:
                right, column, threshold = goes_right[d], x[node.column], node.threshold
                if node.levels:
                    for r in rows:
                        right[r] = _side(node, sides, column[r])
                elif node.missing:
                    for r in rows:
                        right[r] = 0.0 if column[r] <= threshold else 1.0
                else:
                    for r in rows:
                        right[r] = 1.0 if column[r] > threshold else 0.0
                followed = follows[earlier]
                for r in rows:
                    pulls[r] = followed[r] * (1 - f - right[r])
            if stage < 2:
                path[depth, 1] = stage + 1
                child = left + u(stage)
                if nodes[child].left == child:
                    ends = up[d + ONE, stage, 0]
                    for r in rows:
                        ends[r] = value[child]
                    continue
                share, sign = (f, 1.0) if stage == 0 else (1 - f, -1.0)
                right, followed, now = goes_right[d], follows[earlier], follows[d + ONE]
                for r in rows:
                    now[r] = followed[r] * (1 - stage - sign * right[r])
                for q in range(count):
                    t, above, below = points[count, q], down[d, q], down[d + ONE, q]
                    g = sign * t / (z * (1 - t) + t)
                    for r in rows:
                        below[r] = above[r] * (share + pulls[r] * g)
                depth += 1
                path[depth, 0], path[depth, 1] = child, 0
                continue
            gains, side = phi[node.column], path[depth - 1, 1] - 1 if depth else 0
            deep_left, deep_right = nodes[left].left != left, nodes[left + ONE].left != left + ONE
            for q in range(count):
                t, reach, result = points[count, q], down[d, q], up[d, side, q]
                lefts, rights = up[d + ONE, 0, q * deep_left], up[d + ONE, 1, q * deep_right]
                inverse = 1 / (z * (1 - t) + t)
                g, weight = t * inverse, weights[count, q] * z * inverse * inverse
                for r in rows:
                    gap = lefts[r] - rights[r]
                    pulled = gap * pulls[r]
                    result[r] = rights[r] + f * gap + g * pulled
                    gains[r] += weight * reach[r] * pulled
            depth -= 1
