"""A model, and the TOML file that holds it."""

import math
import tomllib
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from dedupsql.errors import DedupError, unknown

VERSION = 1

Role = Literal["child", "value", "veto"]
Order = Literal["cost", "listed", "depth", "size", "distinctiveness", "depth+size", "depth+distinctiveness"]


@dataclass(frozen=True)
class Field:
    """A leaf of the network, or the settings of an inner node that the leaves' paths imply."""

    path: str
    measure: str = "edit"
    role: Role = "child"  # a node scores mean(values) * mean(children) * each veto
    weight: float = 1.0
    cutoff: float = 0.0  # a lower similarity counts as 0
    default: float = 0.5  # the score when either side lacks the field
    missing: Literal["default", "skip"] | float = "default"  # or the share of its weight that it then keeps; skip is 0
    joined: bool = False  # compare all of a row's occurrences as one value, straight under the root
    pruning_factor: float | None = None
    reading: Literal["text", "code", "date"] = "text"  # how the measures words and conflict cut a value into words
    doubt: float = 2.0  # the weight of shared words at which two equal values score a half
    placeholders: tuple[str, ...] = ()  # values that those measures take for missing

    def __post_init__(self) -> None:
        _check(self, f'field "{self.path}": ')


@dataclass(frozen=True)
class Model:
    fields: tuple[Field, ...]
    threshold: float = 0.5
    floor: float | None = None
    midpoint: float | None = None  # if set, the network's result is rescaled so that this much scores 0.5
    steepness: float = 4.0  # of that rescaling
    least_keys: int = 0  # candidates share keys that are worth more than this
    least_overlap: float = 0.0  # and this much of their words' weight
    candidates: Literal["keys", "all"] = "keys"
    symmetric: bool = True
    order: Order = "cost"
    pruning: Literal["off", "lossless", "auto"] | float = "lossless"
    coefficients: str | None = None  # a file from train-pruning, for pruning = "auto"
    version: int = VERSION

    def __post_init__(self) -> None:
        _check(self, "")
        if self.lowest_score > self.threshold:
            raise DedupError(f"floor {self.floor} is above threshold {self.threshold}. Lower it, or leave it out.")

    @property
    def lowest_score(self) -> float:
        """The score down to which edges are kept."""
        return self.threshold if self.floor is None else self.floor


Settings = TypeVar("Settings", Field, Model)


def load(path: str | PathLike[str]) -> Model:
    try:
        text = Path(path).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise DedupError(f"model: cannot read {path}: {error}. Give auto, xmldup or a TOML file.") from None
    model = loads(text, str(path))
    return replace(model, coefficients=str(Path(path).parent / model.coefficients)) if model.coefficients else model


def loads(text: str, place: str = "model") -> Model:
    try:
        return _model(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise DedupError(f"{place}: not valid TOML: {error}.") from None
    except DedupError as error:
        raise DedupError(f"{place}: {error}") from None


def dumps(model: Model) -> str:
    """The model as TOML, without the settings that are at their defaults."""
    from tomli_w import dumps as toml

    head = {"version": model.version, "threshold": float(model.threshold), **_changed(model)}
    del head["fields"]
    return "\n[[fields]]\n".join([toml(head), *(toml(_changed(field)) for field in model.fields)])


def _changed(settings: Field | Model) -> dict[str, Any]:
    values = {key.name: value for key in fields(settings) if (value := getattr(settings, key.name)) != key.default}
    return {name: float(value) if isinstance(value, float) else value for name, value in values.items()}


def _model(table: dict[str, Any]) -> Model:
    version = table.get("version", VERSION)
    if isinstance(version, int) and version > VERSION:
        raise DedupError(f"the file has version {version}, and this dedupsql reads up to {VERSION}. Upgrade dedupsql.")
    listed = table.get("fields", [])
    model = _built(Model, {**table, "fields": ()}, "")
    if not (listed and isinstance(listed, list) and all(isinstance(one, dict) and "path" in one for one in listed)):
        raise DedupError('give each field to compare a [[fields]] section with a path, such as path = "name".')
    return replace(model, fields=tuple(_built(Field, one, f'field "{one["path"]}"') for one in listed))


def _built(kind: type[Settings], table: dict[str, Any], place: str) -> Settings:
    known = [key.name for key in fields(kind)]
    for name in table:
        if name not in known and name in Model.__annotations__:
            raise DedupError(f'{place}: "{name}" belongs to the whole model. Move it above the first [[fields]].')
        if name not in known:
            raise unknown("setting", name, known, place)
    lists: dict[str, Any] = {name: tuple(value) for name, value in table.items() if isinstance(value, list)}
    return kind(**table | lists)


def _check(settings: Field | Model, place: str) -> None:
    """Hold each setting to its annotation. Every float but a weight, a doubt or a steepness is a share."""
    for key in fields(settings):
        value = getattr(settings, key.name)
        kinds = (key.type,) if get_origin(key.type) is Literal else get_args(key.type) or (key.type,)
        words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        if key.name == "fields" or value in words:
            continue
        if key.name == "placeholders":
            if isinstance(value, tuple) and all(isinstance(one, str) for one in value):
                continue
            raise DedupError(f'{place}placeholders is {value!r}, but must be a list of texts, such as ["t.b.c."].')
        unbounded = key.name in ("weight", "doubt", "steepness")
        if float in kinds and isinstance(value, int | float) and not isinstance(value, bool):
            if 0 <= value <= 1 or (unbounded and 0 <= value < math.inf):
                continue
        elif type(value) in kinds:
            continue
        if words and isinstance(value, str):
            raise unknown(key.name, value, words, place.removesuffix(": "))
        number = "a number from 0 up" if unbounded else "a number from 0 to 1"
        meanings = {float: number, int: "a whole number", bool: "true or false", str: "text in quotes"}
        wanted = [f'"{word}"' for word in words] + [meaning for kind, meaning in meanings.items() if kind in kinds]
        raise DedupError(f"{place}{key.name} is {value!r}, but must be {' or '.join(wanted)}.")
