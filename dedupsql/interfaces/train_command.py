"""The command that learns automatic pruning factors from a user's labelled data."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dedupsql.errors import DedupError, resolve

if TYPE_CHECKING:
    from dedupsql.model.training import LabelledSet
    from dedupsql.options import Options


@click.command("train-pruning")
@click.argument("files", nargs=-1, required=True, metavar="SOURCE TRUTH [SOURCE TRUTH]...")
@click.option("-o", "--output", metavar="FILE", help="The TOML file to write. Default: standard output.")
@click.option("--id", "key", default="id", help="The key column of each source and truth. Default: id.")
@click.option("--model", "models", multiple=True, help="Once, or once for each source. Default: xmldup.")
@click.option("--recall", type=click.FloatRange(0, 1), default=0.9, help="Share of duplicates to keep. Default: 0.9.")
def train_pruning(files: tuple[str, ...], output: str | None, key: str, models: tuple[str, ...], recall: float) -> None:
    """Learn the coefficients for pruning = "auto" from sources whose (id, entity) rows are known."""
    import tomli_w

    from dedupsql.interfaces.shell import shown_progress
    from dedupsql.model.training import train
    from dedupsql.options import Options

    sources, truths = files[::2], files[1::2]
    if len(sources) != len(truths):
        raise DedupError(f"{sources[-1]}: follow it with the file that holds its (id, entity) rows.")
    if len(models) not in (0, 1, len(sources)):
        raise DedupError(f"model: {len(models)} are given for {len(sources)} sources. Give one, or one for each.")
    if output and Path(output).resolve() in {Path(name).resolve() for name in (*files, *models)}:
        raise DedupError(f"{output} is also an input. Write to another file.")
    models = (models or ("xmldup",)) * (1 if len(models) > 1 else len(sources))
    with shown_progress():
        given = zip(sources, truths, models, strict=True)
        sets = [labelled_set(source, truth, Options(id=key, model=model), recall) for source, truth, model in given]
        text = tomli_w.dumps(train(sets))
    try:
        with click.open_file(output or "-", "w", "utf-8") as file:
            file.write(text)
    except OSError as error:
        raise DedupError(f"{output}: cannot write it: {error.strerror}.") from None


def labelled_set(source: str, truth: str, options: "Options", recall: float) -> "LabelledSet":
    import pyarrow.compute as pc

    from dedupsql.arrays import codes_of
    from dedupsql.grouping.rules import build_rules
    from dedupsql.matching.matcher import Matcher, given_model
    from dedupsql.matching.text import as_text
    from dedupsql.model.training import LabelledSet
    from dedupsql.records import prepare
    from dedupsql.sources.files import read_file

    model = given_model(options)
    records = prepare(read_file(source, options), options, model)
    labels = read_file(truth, options)
    key, label = (resolve("column", name, labels.column_names, truth) for name in (str(options.id), "entity"))
    entity, _ = codes_of(labels[label].take(pc.index_in(records.ids, as_text(labels[key]))))
    matcher = Matcher(records, build_rules(records.named, records.ids, options), options, model)
    return LabelledSet(matcher.model, records.tree, entity, recall)
