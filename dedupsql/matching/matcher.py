"""From records to edges: choose or fit a model, find candidate pairs, and score them."""

from dataclasses import replace
from functools import partial

from dedupsql.arrays import Floats, Ints
from dedupsql.edges import Edges
from dedupsql.grouping.problem import Rules
from dedupsql.grouping.rules import allowed
from dedupsql.matching.all_pairs import all_pairs
from dedupsql.matching.network import Network
from dedupsql.model.format import Field, Model, load
from dedupsql.model.paper import paper_model
from dedupsql.options import Options
from dedupsql.records import Records


def given_model(options: Options) -> Model | None:
    """The user's own model, if they gave one."""
    if isinstance(options.model, Model):
        return options.model
    return None if options.model in ("auto", "xmldup") else load(options.model)


class Matcher:
    def __init__(self, records: Records, rules: Rules, options: Options, model: Model | None) -> None:
        if model is None and options.model == "xmldup":
            model = paper_model(records.tree, records.paths)
        if model is None:
            model = Model(tuple(Field(path, joined=True, missing="skip") for path in records.paths), 0.75, 0.4, "all")
        if options.threshold is not None:
            floor = model.floor and min(model.floor, options.threshold)
            model = replace(model, threshold=options.threshold, floor=floor)
        self.model, self.threshold, self.rules = model, model.threshold, rules
        self.network = Network(model, records.tree)

    @property
    def comparisons(self) -> int:
        return self.network.comparisons

    def edges(self) -> Edges:
        return all_pairs(self.network, self.model.lowest_score, partial(allowed, self.rules))

    def score(self, left: Ints, right: Ints) -> Floats:
        return self.network.score(left, right)
