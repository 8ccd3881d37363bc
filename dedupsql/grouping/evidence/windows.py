"""Windows: a doubtful group and its likeliest neighbours, cut into a few units that can be regrouped freely."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Floats, Ints, offsets_of
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.evidence.graph import Neighbours
from dedupsql.kernels import kernel, kernel_helper


class Windows(NamedTuple):
    groups: Listed  # the groups of each window
    pieces: Ints  # for each of those, into how many units it is cut

    @property
    def widths(self) -> Ints:
        return np.add.reduceat(self.pieces, self.groups.offsets[:-1])


def windows_around(seeds: Ints, seed: Ints, other: Ints, sizes: Ints, width: int) -> Windows:
    """`seed` and `other` list each seed's neighbours, the likeliest first. Both lists of seeds are in order."""
    offsets = np.append(np.searchsorted(seed, seeds), len(seed))
    fill = kernel(_fill, 10 * (len(seeds) + len(seed)))
    members, pieces, counts = fill(seeds, offsets, other, sizes, width)
    return Windows(Listed(members, offsets_of(counts)), pieces)


def _fill(seeds: Ints, offsets: Ints, other: Ints, sizes: Ints, width: int) -> tuple[Ints, Ints, Ints]:
    members, pieces = np.empty(len(seeds) + len(other), np.int32), np.empty(len(seeds) + len(other), np.int32)
    counts, end = np.empty(len(seeds), np.int32), 0
    for window in range(len(seeds)):
        start, room = end, width
        for place in range(offsets[window] - 1, offsets[window + 1]):
            group = seeds[window] if end == start else other[place]
            if room > 0:
                members[end], pieces[end] = group, min(sizes[group], room, width // 2)
                room, end = room - pieces[end], end + 1
        for place in range(start, end):
            more = min(sizes[members[place]] - pieces[place], room)
            pieces[place], room = pieces[place] + more, room - more
        counts[window] = end - start
    return members[:end], pieces[:end], counts


def cut(groups: Listed, pieces: Ints, neighbours: Neighbours, odds: Floats) -> Listed:
    """Each group in so many units, parted at the weakest links of its maximum spanning tree."""
    members, starts_unit = groups.members.copy(), np.ones(len(groups.members), np.bool_)
    coarse = np.flatnonzero(pieces < groups.sizes)
    work = 100 * int(groups.sizes[coarse].sum())
    kernel(_cut, work)(members, groups.offsets, coarse, pieces, *neighbours, odds, starts_unit)
    return Listed(members, np.append(np.flatnonzero(starts_unit), len(members)))


def _cut(members, bounds, coarse, pieces, offsets, node, edge, odds, starts_unit) -> None:
    for group in coarse:
        nodes = np.sort(members[bounds[group] : bounds[group + 1]])
        most = (offsets[nodes + 1] - offsets[nodes]).sum()
        ones, others, weakness, links = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most), 0
        for one in range(len(nodes)):
            for end in range(offsets[nodes[one]], offsets[nodes[one] + 1]):
                other = np.searchsorted(nodes, node[end])
                if other < one and nodes[other] == node[end]:
                    ones[links], others[links], weakness[links] = one, other, -odds[edge[end]]
                    links += 1
        root, left = np.arange(len(nodes)), len(nodes)
        for link in np.argsort(weakness[:links], kind="mergesort"):
            one, other = _root(root, ones[link]), _root(root, others[link])
            if one != other and left > pieces[group]:
                root[one], left = other, left - 1
        unit = np.array([float(_root(root, one)) for one in range(len(nodes))])
        order = np.argsort(unit, kind="mergesort")
        for place in range(len(nodes)):
            members[bounds[group] + place] = nodes[order[place]]
            starts_unit[bounds[group] + place] = place == 0 or unit[order[place]] != unit[order[place - 1]]


@kernel_helper
def _root(root: Ints, node: int) -> int:
    while root[node] != node:
        root[node] = root[root[node]]
        node = root[node]
    return node
