"""Windows: a doubtful group and its likeliest neighbours, cut into a few units that can be regrouped freely."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Ints, offsets_of
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.evidence.graph import Links
from dedupsql.kernels import find, kernel


class Windows(NamedTuple):
    groups: Listed  # the labels of each window's groups, its seed first
    pieces: Ints  # for each of those, into how many units it is cut

    @staticmethod
    def joined(parts: "list[Windows]") -> "Windows":
        columns = zip(*((part.groups.members, part.groups.sizes, part.pieces) for part in parts), strict=True)
        groups, counts, pieces = map(np.concatenate, columns)
        return Windows(Listed(groups, offsets_of(counts)), pieces)

    @property
    def widths(self) -> Ints:
        return np.add.reduceat(self.pieces, self.groups.offsets[:-1])

    def where(self, chosen: Ints) -> "Windows":
        return Windows(self.groups.where(chosen), Listed(self.pieces, self.groups.offsets).where(chosen).members)


def windows_around(seeds: Ints, seed: Ints, neighbour: Ints, sizes: Ints, width: int) -> Windows:
    """`seed` and `neighbour` list the neighbours of the seeds, in the seeds' order and the likeliest first."""
    offsets = np.append(np.searchsorted(seed, seeds), len(seed))
    groups, pieces, counts = kernel(_fill, 10 * (len(seeds) + len(seed)))(seeds, offsets, neighbour, sizes, width)
    return Windows(Listed(groups, offsets_of(counts)), pieces)


def _fill(seeds: Ints, offsets: Ints, neighbour: Ints, sizes: Ints, width: int) -> tuple[Ints, Ints, Ints]:
    """A seed that fits is taken node by node. No other group takes more than half, unless room is left over."""
    groups, pieces = np.empty(len(seeds) + len(neighbour), np.int32), np.empty(len(seeds) + len(neighbour), np.int32)
    counts, end = np.empty(len(seeds), np.int32), 0
    for window in range(len(seeds)):
        start, room = end, width
        for place in range(offsets[window] - 1, offsets[window + 1]):
            if room > 0:
                groups[end] = seeds[window] if end == start else neighbour[place]
                size = int(sizes[groups[end]])
                pieces[end] = size if end == start and size < width else min(size, room, width // 2)
                room, end = room - int(pieces[end]), end + 1
        for place in range(start, end):
            more = min(int(sizes[groups[place]] - pieces[place]), room)
            pieces[place], room = pieces[place] + more, room - more
        counts[window] = end - start
    return groups[:end], pieces[:end], counts


def cut(groups: Listed, pieces: Ints, links: Links) -> Listed:
    """Each group in so many units, parted at the weakest links of its maximum spanning tree."""
    members, starts_unit = groups.members.copy(), np.ones(len(groups.members), np.bool_)
    coarse = np.flatnonzero(pieces < groups.sizes)
    if len(coarse):
        run = kernel(_cut, 100 * int(groups.sizes[coarse].sum()))
        run(members, groups.offsets, coarse, pieces, links, starts_unit)
    return Listed(members, np.append(np.flatnonzero(starts_unit), len(members)))


def _cut(members: Ints, offsets: Ints, coarse: Ints, pieces: Ints, links: Links, starts_unit: Bools) -> None:
    for group in coarse:
        start = offsets[group]
        nodes = members[start : offsets[group + 1]].copy()
        inside = [(0.0, 0, 0)]
        for one, node in enumerate(nodes):
            for link in range(links.offsets[node], links.offsets[node + 1]):
                other = int(np.searchsorted(nodes, links.node[link]))
                if other < one and nodes[other] == links.node[link]:
                    inside.append((-links.odds[link], one, other))
        inside.sort()
        leader, units = np.arange(len(nodes)), len(nodes)
        for _, one, other in inside:
            one, other = find(leader, one), find(leader, other)
            if one != other and units > pieces[group]:
                leader[one], units = other, units - 1
        by_unit = [(find(leader, one), one) for one in range(len(nodes))]
        by_unit.sort()
        for place, (unit, one) in enumerate(by_unit):
            members[start + place], starts_unit[start + place] = nodes[one], place == 0 or unit != by_unit[place - 1][0]
