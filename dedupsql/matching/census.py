"""What a whole table shows of some of its rows. With it they score as they would among all the others."""

from typing import NamedTuple

from dedupsql.arrays import Ints


class Ranks(NamedTuple):
    """Where each row's quantity stands among those of the table."""

    below: Ints
    equal: Ints
    among: int  # how many rows hold one


class Census(NamedTuple):
    rows: int  # in the table
    holders: Ints  # for each word of each row, as in Words.word: how many rows hold it
    alike: Ints  # and how many of the first of those look like the one before
    ranks: dict[str, Ranks]  # by path, for the measure closeness
