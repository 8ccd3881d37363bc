"""What a run did, in a few figures."""

from dataclasses import dataclass

import numpy as np

from dedupsql.pipeline import Matching, Outcome


@dataclass(frozen=True)
class Summary:
    rows: int
    threshold: float
    comparisons: int | None  # not counted on Spark
    skipped_ids: int  # named by same or different, but not among the rows
    groups: int | None = None
    broken_groups: int | None = None  # that do not satisfy such_that
    cut_links: int = 0  # on Spark, to keep each task within its share

    def __str__(self) -> str:
        figures = {
            "rows": self.rows,
            "groups": self.groups,
            "groups that break the constraint": self.broken_groups,
            "threshold": round(self.threshold, 3),
            "comparisons": self.comparisons,
            "skipped ids": self.skipped_ids or None,
            "cut links": self.cut_links or None,
        }
        return "; ".join(f"{name}: {figure:,}" for name, figure in figures.items() if figure is not None)


def summarise(done: Outcome | Matching) -> Summary:
    matching = done.matching if isinstance(done, Outcome) else done
    groups = broken = None
    if isinstance(done, Outcome):
        label, ok = done.grouping.label, done.grouping.ok
        groups = int(np.count_nonzero(np.bincount(label)))
        broken = None if ok is None else int(np.count_nonzero(np.bincount(label[~ok])))
    skipped = matching.problem.rules.skipped_ids
    return Summary(len(matching.records), matching.threshold, matching.comparisons, skipped, groups, broken)
