"""The best partition of each window's units, by dynamic programming over their subsets, which are bit masks.

A group is worth its text and each condition's gain. Its text is partly its strongest spanning tree, which lets an
abbreviation join the one spelling that it resembles, and partly the mean of all its pairs, which keeps a chain from
joining strangers.
"""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.evidence.graph import Links, Marks
from dedupsql.kernels import kernel_helper

TREE_SHARE = 0.5
EXPECTED_PAIRS = 3  # of two parts, so many pairs would have been compared if they matched
UNLINKED = -6.0  # the log-odds of such a pair that was not, and the least that any pair counts for in a mean
TIE = 1e-9


class Gains(NamedTuple):
    """What the conditions say. The first two are indexed by [condition, window, mask - 1]."""

    own: Floats
    holds: Bools
    of_part: Floats  # [condition, whether the rest holds]: for joining a part that holds


def best_partitions(
    units: Listed, group: Ints, width: int, links: Links, marks: Marks, gains: Gains
) -> tuple[Floats, Ints]:
    """By how much each window can improve on the units' `group`, and for each unit the first of its new group."""
    windows, masks = len(group) // width, 1 << width
    improvement, leader = np.zeros(windows), np.empty(len(group), np.int32)
    unit_of = np.zeros(len(links.offsets), np.int32)  # from 1, so that 0 is in no window
    carriers = np.zeros(marks.marks.max() + 1 if len(marks.marks) else 0, np.int64)
    between, clashes = np.empty((3, width, width)), np.zeros(width, np.int64)
    value, best, choice = np.zeros(masks), np.zeros(masks), np.zeros(masks, np.int64)
    for window in range(windows):
        first = window * width
        _compare_units(units, first, links, unit_of, between)
        if len(carriers):
            _find_clashes(units, first, marks, carriers, clashes)
        _text_values(units.offsets, first, between, clashes, value)
        for condition in range(len(gains.own)):
            _add_gains(gains, condition, window, best, value)
        _choose(value, best, choice)

        improvement[window], mask = best[masks - 1], 0
        for unit in range(width):
            mask |= 1 << unit
            if unit == width - 1 or group[first + unit] != group[first + unit + 1]:
                improvement[window], mask = improvement[window] - value[mask], 0
        left = masks - 1
        for head in range(width):
            if left >> head & 1:
                for unit in range(head, width):
                    if choice[left] >> unit & 1:
                        leader[first + unit] = first + head
                left ^= choice[left]
    return improvement, leader


@kernel_helper
def _compare_units(units: Listed, first: int, links: Links, unit_of: Ints, between: Floats) -> None:
    """Between each two units: the strongest link, the sum of the links, and their number."""
    between[0], between[1:] = -np.inf, 0
    for unit in range(between.shape[1]):
        for place in range(units.offsets[first + unit], units.offsets[first + unit + 1]):
            node = units.members[place]
            for link in range(links.offsets[node], links.offsets[node + 1]):
                other, odds = unit_of[links.node[link]] - 1 - first, links.odds[link]
                if 0 <= other < unit:
                    for one, two in ((unit, np.int64(other)), (np.int64(other), unit)):
                        between[0, one, two] = max(between[0, one, two], odds)
                        between[1, one, two] += max(odds, UNLINKED)
                        between[2, one, two] += 1
            unit_of[node] = first + unit + 1


@kernel_helper
def _find_clashes(units: Listed, first: int, marks: Marks, carriers: Ints, clashes: Ints) -> None:
    """For each unit, the earlier ones with which it shares a mark."""
    clashes[:] = 0
    for unit in range(len(clashes)):
        for node in units.members[units.offsets[first + unit] : units.offsets[first + unit + 1]]:
            for mark in marks.marks[marks.offsets[node] : marks.offsets[node + 1]]:
                clashes[unit] |= carriers[mark] & ~(1 << unit)
                carriers[mark] |= 1 << unit
    for node in units.members[units.offsets[first] : units.offsets[first + len(clashes)]]:
        for mark in marks.marks[marks.offsets[node] : marks.offsets[node + 1]]:
            carriers[mark] = 0


@kernel_helper
def _text_values(offsets: Ints, first: int, between: Floats, clashes: Ints, value: Floats) -> None:
    """Minus infinity for a subset that its links do not connect, or that breaks a rule.

    A subset is a smaller one and a last unit. The tree takes the best such way, and the mean averages over them all.
    """
    width = len(clashes)
    tree, mean = np.zeros(len(value)), np.zeros(len(value))
    for mask in range(1, len(value)):
        units = nodes = clash = 0
        for unit in range(width):
            if mask >> unit & 1:
                units, nodes = units + 1, nodes + offsets[first + unit + 1] - offsets[first + unit]
                clash |= mask & clashes[unit]
        tree[mask] = 0.0 if units == 1 else -np.inf
        for last in range(width):
            rest = mask ^ 1 << last
            if 0 < rest < mask:
                strongest, total, pairs = -np.inf, 0.0, 0.0
                for unit in range(width):
                    if rest >> unit & 1:
                        strongest = max(strongest, between[0, last, unit])
                        total, pairs = total + between[1, last, unit], pairs + between[2, last, unit]
                own = offsets[first + last + 1] - offsets[first + last]
                missing = max(min(own * (nodes - own), EXPECTED_PAIRS) - pairs, 0)
                tree[mask] = max(tree[mask], tree[rest] + strongest)
                mean[mask] += (mean[rest] + (total + missing * UNLINKED) / (pairs + missing)) / units
        value[mask] = -np.inf if clash else TREE_SHARE * tree[mask] + (1 - TREE_SHARE) * mean[mask]


@kernel_helper
def _add_gains(gains: Gains, condition: int, window: int, gain: Floats, value: Floats) -> None:
    """A subset gains the more of what it does as a whole, and as a part that holds and a rest."""
    own, holds = gains.own[condition, window], gains.holds[condition, window]
    for mask in range(1, len(value)):
        gain[mask], joining = own[mask - 1], gains.of_part[condition, int(holds[mask - 1])]
        part = (mask - 1) & mask
        while part:
            if holds[part - 1] and holds[(mask ^ part) - 1] == holds[mask - 1]:
                gain[mask] = max(gain[mask], gain[part] + gain[mask ^ part] + joining)
            part = (part - 1) & mask
        value[mask] += gain[mask]


@kernel_helper
def _choose(value: Floats, best: Floats, choice: Ints) -> None:
    """For each subset, the worth of its best partition, and the group in it that holds its lowest unit."""
    for mask in range(1, len(value)):
        lowest = mask & -mask
        others = part = mask ^ lowest
        best[mask], choice[mask] = value[lowest] + best[others], lowest
        while part:
            if value[part | lowest] + best[others ^ part] > best[mask] + TIE:
                best[mask], choice[mask] = value[part | lowest] + best[others ^ part], part | lowest
            part = (part - 1) & others
