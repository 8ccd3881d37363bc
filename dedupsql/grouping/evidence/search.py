"""Local search: solve windows exactly, keep the improvements that do not overlap, and look again around them."""

from dataclasses import dataclass

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, pair_keys, ranges
from dedupsql.edges import Edges
from dedupsql.grouping.evidence.exact import best_partitions
from dedupsql.grouping.evidence.families import Listed, Subsets
from dedupsql.grouping.evidence.graph import Neighbours, Nodes, renumbered
from dedupsql.grouping.evidence.likelihood import P, Likelihood
from dedupsql.grouping.evidence.windows import Windows, cut, windows_around
from dedupsql.kernels import kernel
from dedupsql.progress import batches, in_parallel

PASSES = 8
SUBSETS_PER_BATCH = 1 << 17
P.update(share=0.5, slack=4, doubt=3)


@dataclass
class Search:
    nodes: Nodes
    edges: Edges
    neighbours: Neighbours
    odds: Floats
    likelihoods: list[Likelihood]
    width: int

    def improved(self, labels: Ints) -> Ints:
        changed = np.ones(len(labels), np.bool_)
        for _ in range(PASSES):
            groups = Listed.of_labels(labels)
            windows = self._windows(labels, groups, changed)
            if not len(windows.pieces):
                break
            labels, changed = self._regrouped(labels, groups, windows)
            if not changed.any():
                break
        return labels

    def _windows(self, labels: Ints, groups: Listed, changed: Bools) -> Windows:
        weighed = [likelihood.weigh(groups) for likelihood in self.likelihoods]
        gain = sum(each.gain for each in weighed)
        need = sum(np.maximum(-each.gain, 0) * ~each.holds for each in weighed)
        left, right = labels[self.edges.left], labels[self.edges.right]
        hope = (
            self.odds
            + need[left]
            + need[right]
            + P["slack"] * np.minimum(np.minimum(need[left], need[right]), 3) / 3 * 2
        )
        near = np.flatnonzero((left != right) & (self.edges.score > 0) & (hope > -1))
        near = near[np.argsort(-self.odds[near], kind="stable")]
        near = near[np.unique(pair_keys(left[near], right[near]), return_index=True)[1]]
        left, right = left[near], right[near]
        dirty = np.zeros(len(gain), np.bool_)
        dirty[labels[changed]] = True
        touched = dirty[left] | dirty[right]
        dirty &= groups.sizes > 1
        dirty[left[touched]] = dirty[right[touched]] = True
        keep = dirty[left] | dirty[right]
        left, right, near = left[keep], right[keep], near[keep]
        unions = Listed.of_table(np.column_stack([left, right])).through(groups)
        merged = sum(likelihood.weigh(unions).gain for likelihood in self.likelihoods) - gain[left] - gain[right]
        promise = np.tile(self.odds[near] + np.maximum(merged, (need[left] + need[right]) / 2), 2)
        seed, other = np.concatenate([left, right]), np.concatenate([right, left])
        order = np.lexsort((-promise, seed))
        order = order[dirty[seed[order]]]
        return windows_around(np.flatnonzero(dirty), seed[order], other[order], groups.sizes, self.width)

    def _regrouped(self, labels: Ints, groups: Listed, windows: Windows) -> tuple[Ints, Bools]:
        widths, work = windows.widths, []
        for width in range(2, self.width + 1):
            chosen = np.flatnonzero(widths == width)
            work += [
                (chosen[batch], width) for batch in batches(len(chosen), SUBSETS_PER_BATCH >> width) if len(chosen)
            ]
        solve = kernel(best_partitions, 5 * int((3.0**widths).sum()))
        joins = self.edges.score > 0
        part_gains = np.array([(each.one_holds, each.both_hold) for each in self.likelihoods])

        def solved(item: tuple[Ints, int]) -> tuple[Ints, Floats, Ints, Ints, Ints]:
            chosen, width = item
            places = ranges(
                windows.groups.offsets[chosen], windows.groups.offsets[chosen + 1] - windows.groups.offsets[chosen]
            )
            members, pieces = windows.groups.members[places], windows.pieces[places]
            units = cut(groups.where(members), pieces, self.neighbours, self.odds)
            weighed = [likelihood.weigh(Subsets(units, width)) for likelihood in self.likelihoods]
            gains, holds = (np.stack(column).reshape(len(weighed), len(chosen), -1) for column in zip(*weighed))
            improvement, leader = solve(
                *units,
                np.repeat(members, pieces),
                width,
                *self.neighbours,
                self.odds,
                joins,
                self.nodes.mark_offsets,
                self.nodes.marks,
                gains,
                holds,
                part_gains,
                P["share"],
            )
            better = np.flatnonzero(np.repeat(improvement > 1e-6, width))
            moved = units.where(better)
            head = units.members[units.offsets[leader[better]]]
            return (
                chosen[improvement > 1e-6],
                improvement[improvement > 1e-6],
                np.repeat(chosen[better // width], moved.sizes),
                moved.members,
                np.repeat(head, moved.sizes),
            )

        better, improvement, window, node, head = map(np.concatenate, zip(*in_parallel("grouping", solved, work)))
        better = better[np.argsort(-improvement, kind="stable")]
        taken = np.zeros(len(widths), np.bool_)
        taken[better] = kernel(_disjoint, 10 * len(better))(*windows.groups.where(better), len(groups.sizes))
        kept = taken[window]
        labels, changed = groups.members[groups.offsets[:-1]][labels], np.zeros(len(labels), np.bool_)
        labels[node[kept]], changed[node] = head[kept], True
        return renumbered(labels), changed


def _disjoint(members: Ints, offsets: Ints, count: int) -> Bools:
    used, taken = np.zeros(count, np.bool_), np.zeros(len(offsets) - 1, np.bool_)
    for window in range(len(taken)):
        own = members[offsets[window] : offsets[window + 1]]
        if not used[own].any():
            used[own], taken[window] = True, True
    return taken
