"""The best partition of each window's units, by dynamic programming over their subsets, which are bit masks."""

import numpy as np

from dedupsql.arrays import Floats, Ints
from dedupsql.kernels import kernel_helper

NEVER = -1e9


def best_partitions(
    members,
    bounds,
    group,
    width,
    offsets,
    node,
    edge,
    odds,
    joins,
    mark_offsets,
    marks,
    gains,
    holds,
    part_gains,
    share,
):
    """For each window, how much its best partition improves on today's. For each unit, the first unit of its new group."""
    count, masks = (len(bounds) - 1) // width, 1 << width
    improvement, leader = np.zeros(count), np.empty(count * width, np.int32)
    unit_of = np.full(len(offsets) - 1, -1, np.int32)
    carrier = np.full(marks.max() + 1 if len(marks) else 0, 0, np.int64)
    strongest, total, pairs = np.empty((width, width)), np.empty((width, width)), np.empty((width, width))
    value, closed, best, choice = np.empty(masks), np.empty(masks), np.zeros(masks), np.zeros(masks, np.int64)
    tree, sums, counts, sizes = np.zeros(masks), np.zeros(masks), np.zeros(masks), np.zeros(masks)
    clashes = np.zeros(width, np.int64)
    for window in range(count):
        first = window * width
        strongest[:], total[:], pairs[:], clashes[:] = NEVER, 0, 0, 0
        for unit in range(width):
            for one in members[bounds[first + unit] : bounds[first + unit + 1]]:
                for end in range(offsets[one], offsets[one + 1]):
                    other = unit_of[node[end]] - first
                    if other >= 0:
                        total[unit, other] += odds[edge[end]]
                        pairs[unit, other] += 1
                        if joins[edge[end]] and odds[edge[end]] > strongest[unit, other]:
                            strongest[unit, other] = strongest[other, unit] = odds[edge[end]]
                unit_of[one] = first + unit
                for mark in marks[mark_offsets[one] : mark_offsets[one + 1]]:
                    if carrier[mark] >> width != window + 1:
                        carrier[mark] = (window + 1) << width
                    clashes[unit] |= carrier[mark] & (masks - 1)
                    carrier[mark] |= 1 << unit
        for unit in range(width):
            for rest in range(1 << unit):
                mask = rest | 1 << unit
                sums[mask], counts[mask] = sums[rest] + total[unit, unit], counts[rest] + pairs[unit, unit]
                sizes[mask] = sizes[rest] + bounds[first + unit + 1] - bounds[first + unit]
                for other in range(unit):
                    if rest >> other & 1:
                        sums[mask] += total[unit, other]
                        counts[mask] += pairs[unit, other]
                if rest & clashes[unit] or sums[rest] <= NEVER / 2:
                    sums[mask] = NEVER
        for mask in range(1, masks):
            tree[mask] = 0.0 if mask & (mask - 1) == 0 else NEVER
            for leaf in range(width):  # every tree is a smaller one and a leaf
                rest = mask ^ 1 << leaf
                if 0 < rest < mask and tree[rest] > NEVER / 2:
                    for other in range(width):
                        if rest >> other & 1:
                            tree[mask] = max(tree[mask], tree[rest] + strongest[leaf, other])
            mean = sums[mask] / max(counts[mask], 1)
            value[mask] = (
                NEVER if sums[mask] <= NEVER / 2 else share * tree[mask] + (1 - share) * (sizes[mask] - 1) * mean
            )
        for condition in range(len(gains)):
            own, held = gains[condition, window], holds[condition, window]
            for mask in range(1, masks):
                closed[mask] = own[mask - 1]
                part = (mask - 1) & mask
                while part:
                    if held[part - 1] and held[(mask ^ part) - 1] == held[mask - 1]:
                        apart = closed[part] + closed[mask ^ part]
                        closed[mask] = max(closed[mask], apart + part_gains[condition, int(held[mask - 1])])
                    part = (part - 1) & mask
                value[mask] += closed[mask]
        for mask in range(1, masks):
            lowest = mask & -mask
            others = part = mask ^ lowest
            best[mask] = 100 * NEVER
            while True:
                if value[part | lowest] + best[others ^ part] > best[mask] + 1e-9:
                    best[mask], choice[mask] = value[part | lowest] + best[others ^ part], part | lowest
                if part == 0:
                    break
                part = (part - 1) & others
        improvement[window], mask = best[masks - 1], 0
        for unit in range(width):
            mask |= 1 << unit
            if unit == width - 1 or group[first + unit] != group[first + unit + 1]:
                improvement[window], mask = improvement[window] - value[mask], 0
        mask = masks - 1
        while mask:
            head = -1
            for unit in range(width):
                if choice[mask] >> unit & 1:
                    head = first + unit if head < 0 else head
                    leader[first + unit] = head
            mask ^= choice[mask]
    return improvement, leader
