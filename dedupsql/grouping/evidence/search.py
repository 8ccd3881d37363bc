"""Local search: solve windows exactly, keep the improvements that do not overlap, and look again where they were."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Floats, Ints
from dedupsql.grouping.evidence.conditions import Summed
from dedupsql.grouping.evidence.exact import TIE, Gains, best_partitions
from dedupsql.grouping.evidence.families import Listed, Subsets
from dedupsql.grouping.evidence.graph import Links, Marks, links_from
from dedupsql.grouping.evidence.likelihood import Likelihood
from dedupsql.grouping.evidence.windows import Windows, cut, windows_around
from dedupsql.grouping.packing import greedy_packing
from dedupsql.kernels import kernel
from dedupsql.progress import Done, Item, batches, in_parallel

WIDTH, COSTLY_WIDTH = 8, 5  # units in a window; fewer where DuckDB or Python must be asked about each subset
PASSES = 8
LARGE = 16  # nodes; a larger group enters only the windows of groups that are no smaller, or the work would be squared
HOPELESS = -1.0  # log-odds that a link must pass, with all that the constraint may add, to make a neighbour
OFFSETTING = 2  # two groups that both fail may gain, beyond their needs, about so many times the smaller
SEEDS_PER_BATCH = SUBSETS_PER_BATCH = 1 << 17


class Moves(NamedTuple):
    """The windows that can be improved, and how."""

    window: Ints
    improvement: Floats
    node: Ints
    label: Ints  # per node: its new one
    seed: Ints  # per node: of its window


@dataclass(frozen=True)
class Search:
    """A group's label is the number of one of its nodes."""

    links: Links
    marks: Marks
    likelihoods: list[Likelihood]

    def improved(self, labels: Ints, doubtful: Ints, passes: int = PASSES) -> Ints:
        """After looking at the groups of the doubtful nodes."""
        for _ in range(passes):
            if not len(doubtful):
                break
            groups = Listed.of_labels(labels)
            sizes, seeds = groups.sizes, np.flatnonzero(np.bincount(labels[doubtful]))
            parts = [seeds[batch] for batch in batches(len(seeds), SEEDS_PER_BATCH)]
            windows = Windows.joined(self._each(partial(self._windows, labels, groups, sizes), parts))
            moves = self._moves(windows, groups)
            winner = greedy_packing(windows.groups.where(moves.window).groups(), moves.improvement, len(labels))
            made = winner[moves.seed] == moves.seed
            labels, doubtful = labels.copy(), moves.node
            labels[moves.node[made]] = moves.label[made]
        return labels

    @property
    def _is_cheap(self) -> bool:
        return all(isinstance(likelihood.condition, Summed) for likelihood in self.likelihoods)

    def _each(self, work: Callable[[Item], Done], items: list[Item]) -> list[Done]:
        """The evaluator has threads of its own, and a user's function may not expect any."""
        return in_parallel("grouping", work, items) if self._is_cheap else list(map(work, items))

    def _windows(self, labels: Ints, groups: Listed, sizes: Ints, seeds: Ints) -> Windows:
        """Each seed takes the neighbours that text and constraint together make likeliest."""
        one, other, odds = links_from(self.links, groups.where(seeds).members)
        seed, neighbour = labels[one], labels[other]
        near = np.flatnonzero((seed != neighbour) & (odds > -np.inf))
        near = near[sizes[neighbour[near]] <= np.maximum(sizes[seed[near]], LARGE)]
        seed, neighbour, odds = seed[near], neighbour[near], odds[near]

        ends, places = np.unique(np.concatenate([seed, neighbour]), return_inverse=True)
        gain, need = (values[places].reshape(2, -1) for values in self._weigh(groups.where(ends)))
        both_hold = sum(likelihood.part_gains[1] for likelihood in self.likelihoods)
        hope = np.maximum(need.sum(axis=0) + OFFSETTING * need.min(axis=0), both_hold)
        hope[need.max(axis=0) == 0] = max(both_hold, both_hold / 2)  # half, as a node may only change sides
        near = np.flatnonzero(odds + hope > HOPELESS)
        near = near[np.argsort(-odds[near], kind="stable")]
        near = near[np.unique(seed[near].astype(np.int64) << 32 | neighbour[near], return_index=True)[1]]
        seed, neighbour = seed[near], neighbour[near]

        merged = self._weigh(groups.unions(seed, neighbour))[0] - gain[:, near].sum(axis=0)
        order = np.lexsort((-odds[near] - np.maximum(merged, need[:, near].mean(axis=0)), seed))
        seeds = seeds[(sizes[seeds] > 1) | np.isin(seeds, seed)]
        return windows_around(seeds, seed[order], neighbour[order], sizes, WIDTH if self._is_cheap else COSTLY_WIDTH)

    def _weigh(self, groups: Listed) -> tuple[Floats, Floats]:
        """Each group's gain, and its need: what it loses by the conditions that it breaks."""
        gain, need = np.zeros((2, len(groups.sizes)))
        for likelihood in self.likelihoods:
            gains, holds = likelihood.weigh(groups)
            gain, need = gain + gains, need + np.maximum(-gains, 0) * ~holds
        return gain, need

    def _moves(self, windows: Windows, groups: Listed) -> Moves:
        widths, work = windows.widths, []
        for width in np.flatnonzero(np.bincount(widths)).tolist():
            chosen = np.flatnonzero(widths == width)
            work += [(chosen[batch], width) for batch in batches(len(chosen), SUBSETS_PER_BATCH >> width)]
        solve = kernel(best_partitions, int((4 * 3.0**widths + 2.0**widths * widths**2).sum()))
        of_part = np.array([likelihood.part_gains for likelihood in self.likelihoods])

        def moves_in(batch: tuple[Ints, int]) -> Moves:
            chosen, width = batch
            (labels, _), pieces = window = windows.where(chosen)
            units = cut(groups.where(labels), pieces, self.links)
            weighed = [likelihood.weigh(Subsets(units, width)) for likelihood in self.likelihoods]
            own, holds = (np.reshape(column, (len(weighed), len(chosen), -1)) for column in zip(*weighed, strict=True))
            gains = Gains(own, holds, of_part)
            improvement, leader = solve(units, np.repeat(labels, pieces), width, self.links, self.marks, gains)
            better = improvement > 1000 * TIE
            unit = np.flatnonzero(np.repeat(better, width))
            moved = units.where(unit)
            label, seed = units.firsts[leader[unit]], window.groups.firsts[unit // width]
            return Moves(chosen[better], improvement[better], moved.members, *np.repeat([label, seed], moved.sizes, 1))

        found = self._each(moves_in, work)
        return Moves(*map(np.concatenate, zip(Moves(*np.zeros((5, 0), np.int32)), *found, strict=True)))
