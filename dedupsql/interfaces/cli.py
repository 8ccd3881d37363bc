"""The command line. Each command imports what it needs, so that --help is instant."""

import gc
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TextIO, TypeVar

import click

from dedupsql.errors import DedupError
from dedupsql.interfaces.interrupts import is_ctrl_c
from dedupsql.interfaces.train_command import train_pruning
from dedupsql.options import (
    ChangesOptions,
    Declared,
    EvaluateOptions,
    GoldenOptions,
    LinkOptions,
    Options,
    ReconcileOptions,
)

Command = TypeVar("Command", bound=Callable[..., Any])
Names = tuple[str, ...]

KINDS: dict[str, dict[str, Any]] = {
    "text": {},
    "list": {"multiple": True},
    "number": {"metavar": "NUMBER"},
    "flag": {"is_flag": True},
    "source": {"metavar": "SOURCE"},
}


class NoPandas:
    """An import hook. Arrow and DuckDB load pandas wherever they find it, which is slow, and no command needs it."""

    def find_spec(self, name: str, *place: Any, **more: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


class Commands(click.Group):
    is_interrupted = False

    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no command needs its threads, which spin as they start
        gc.set_threshold(100_000)  # imports make many objects and no garbage
        try:
            return super().__call__(*arguments, **settings)
        finally:
            gc.freeze()  # nor is it worth looking for any at exit
            if self.is_interrupted:  # a worker may be compiling for seconds yet
                os._exit(1)

    def invoke(self, ctx: click.Context) -> Any:
        sys.meta_path.insert(0, hook := NoPandas())
        ctx.call_on_close(lambda: sys.meta_path.remove(hook))
        try:
            return super().invoke(ctx)
        except (DedupError, click.UsageError) as error:
            click.echo(f"Error: {error.format_message() if isinstance(error, click.UsageError) else error}", err=True)
            ctx.exit(2)
        except (KeyboardInterrupt, RuntimeError) as error:
            if not is_ctrl_c(error):
                raise
            self.is_interrupted = True
            raise click.Abort from None


def takes(declared: type[Declared]) -> Callable[[Command], Command]:
    """Give a command one option for each field."""

    def decorate(command: Command) -> Command:
        for field in reversed(declared.offered()):
            default = f" Default: {field.default}." if field.default else ""
            flag, about = f"--{field.name.replace('_', '-')}", field.metadata["help"] + default
            command = click.option(flag, help=about, **KINDS[field.metadata["kind"]])(command)
        return command

    return decorate


def _show_sql(ctx: click.Context, option: click.Parameter, wanted: bool) -> None:
    if wanted:
        log, handler = logging.getLogger("dedupsql.sql"), logging.StreamHandler(sys.stderr)
        log.setLevel(logging.DEBUG)
        log.addHandler(handler)
        ctx.call_on_close(lambda: log.setLevel(logging.NOTSET))
        ctx.call_on_close(lambda: log.removeHandler(handler))


output = click.option(
    "-o", "--output", metavar="FILE", help="Its extension picks the format. Default: standard output."
)
table = click.option("--table", metavar="NAME", multiple=True, help="A table or view to read from a DuckDB database.")
report = click.option("--report", metavar="FILE", help="Also write an HTML report in which to review the groups.")
show_sql = click.option("--show-sql", is_flag=True, expose_value=False, callback=_show_sql, help="Print each SQL step.")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="dedupsql")
def main() -> None:
    """Find fuzzy duplicates, guided by aggregate constraints."""


main.add_command(train_pruning)


def job_command(declared: type[Declared], *sources: str) -> Callable[[Callable[..., None]], click.Command]:
    """Add a command that takes these sources, `output`, `table` and the options declared."""

    def decorate(command: Callable[..., None]) -> click.Command:
        for parameter in (show_sql, takes(declared), table, output, *map(click.argument, reversed(sources))):
            command = parameter(command)
        return main.command()(command)

    return decorate


@job_command(Options, "source")
@report
@click.option("--changes", metavar="FILE", help="With --previous, also write how rows moved between groups.")
def run(source: str, output: str | None, table: Names, report: str | None, changes: str | None, **options: Any) -> None:
    """Write every row of SOURCE with its group."""
    from dedupsql.interfaces import jobs, outputs, shell
    from dedupsql.workflows.changes import between

    if changes and not options["previous"]:
        raise click.UsageError("--changes needs --previous, the result to compare with.")
    if changes:
        shell.format_of(changes)
    with shell.finished(jobs.DEDUP, [source], table, options, output, report, changes) as done:
        if report:
            outputs.write_report(done, report)
        if changes:
            shell.write_file(between(done.outcome.before, done.outcome.after), changes)
        shell.write_rows(done, output)  # last, so that a failure leaves the previous result to run from again
        shell.print_summary(done)


@job_command(ReconcileOptions)
@click.argument("ledgers", nargs=-1, required=True)
@report
@click.option("--transactions", metavar="FILE", help="Also write every transaction with its entity.")
@click.option("--spellings", metavar="FILE", help="Also write every spelling with its entity, for --previous.")
@click.option("--summary", metavar="FILE", help="Also write the summary as JSON.")
@click.option("--fail-on-difference", is_flag=True, help="Exit with status 1 if any entity's totals differ.")
def reconcile(ledgers: Names, output: str | None, table: Names, fail_on_difference: bool, **options: Any) -> None:
    """Write one row per entity of the LEDGERS, with each one's total and the difference."""
    import json

    from dedupsql.interfaces import outputs, shell, workflow_jobs

    report, transactions, spellings, summary = map(options.pop, ("report", "transactions", "spellings", "summary"))
    for path in filter(None, (transactions, spellings)):
        shell.format_of(path)
    others = report, transactions, summary
    with shell.finished(workflow_jobs.RECONCILE, ledgers, table, options, output, *others, kept=spellings) as done:
        if transactions:
            shell.write_file(done.seen_as(workflow_jobs.TRANSACTIONS, done.outcome).table(), transactions)
        if report:
            outputs.write_report(done, report)
        if summary:
            shell.write_text(json.dumps(done.outcome.summary, indent=2) + "\n", summary)
        shell.write_file(done.table(), output)
        if spellings:
            shell.write_file(outputs.of_spellings(done).table(), spellings)
        click.echo(done.outcome, err=True)
    if fail_on_difference and done.outcome.summary["differences"]:
        sys.exit(1)


@job_command(LinkOptions)
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE MASTER")
def link(sources: Names, output: str | None, table: Names, **options: Any) -> None:
    """Write every row of SOURCE with its row of MASTER, if it has one."""
    from dedupsql.interfaces import shell, workflow_jobs

    with shell.finished(workflow_jobs.LINK, sources, table, options, output) as done:
        shell.write_file(done.table(), output)
        click.echo(done.outcome, err=True)


@job_command(GoldenOptions, "source")
def golden(source: str, output: str | None, table: Names, **options: Any) -> None:
    """Write one row per group of SOURCE, which is the output of run."""
    from dedupsql.interfaces import shell, workflow_jobs

    with shell.finished(workflow_jobs.GOLDEN, [source], table, options, output) as done:
        shell.write_file(done.table(), output)


@job_command(Options, "source", "id_a")
@click.argument("id_b", required=False)
def explain(source: str, output: str | None, table: Names, **options: Any) -> None:
    """Show why two rows of SOURCE are grouped or not, or what would mend one row's group."""
    from dedupsql.interfaces import jobs, shell

    with shell.finished(jobs.EXPLAIN, [source], table, options, output) as done:
        if output is None and sys.stdout.isatty():
            done.relation().show(max_rows=10_000, null_value="")
        else:
            shell.write_file(done.table(), output)


@job_command(ChangesOptions)
@click.argument("sources", nargs=-1, required=True, metavar="BEFORE AFTER")
def changes(sources: Names, output: str | None, table: Names, **options: Any) -> None:
    """Write how rows moved between the groups of two outputs of run."""
    from dedupsql.interfaces import shell, workflow_jobs

    with shell.finished(workflow_jobs.CHANGES, sources, table, options, output) as done:
        shell.write_file(done.table(), output)


@job_command(Options, "source")
def pairs(source: str, output: str | None, table: Names, **options: Any) -> None:
    """Write the scored pairs of SOURCE, best first."""
    from dedupsql.interfaces import jobs, shell

    with shell.finished(jobs.PAIRS, [source], table, options, output) as done:
        shell.write_file(done.table(), output)
        shell.print_summary(done)


@job_command(Options, "source")
def model(source: str, output: str | None, table: Names, **options: Any) -> None:
    """Write the model that fits SOURCE as TOML, to edit and pass as --model."""
    from dedupsql.interfaces import jobs, shell
    from dedupsql.model.format import dumps

    with shell.finished(jobs.MODEL, [source], table, options, output) as done:
        shell.write_text(dumps(done.outcome), output)


@main.command()
@click.argument("words", nargs=-1, metavar="[DATABASE] [STATEMENT]")
@click.option("-f", "--file", type=click.File(encoding="utf-8-sig"), help="A script to run.")
@output
@click.option("--read-only", is_flag=True, help="Open the database for reading only.")
@show_sql
def sql(words: tuple[str, ...], file: TextIO | None, output: str | None, read_only: bool) -> None:
    """Run SQL with dedup() at hand: a statement, a script, standard input, or a prompt."""
    from dedupsql.interfaces import prompt
    from dedupsql.interfaces.shell import is_database
    from dedupsql.sources.write import check_output

    if words and len(words[0].split()) > 1 and not is_database(words[0]):
        words = (":memory:", *words)
    database, *statements = words or [":memory:"]
    if len(statements) + bool(file) > 1:
        raise click.UsageError("Give one statement, in quotes, or one script.")
    if not (statements or file) and sys.stdin.isatty():
        with prompt.connected(database, read_only) as con:
            return prompt.converse(con)
    script = statements[0] if statements else (file or sys.stdin).read()
    if output:
        check_output(output, [database, *([file.name] if file else []), *prompt.files_named(script)])
    with prompt.connected(database, read_only) as con:
        return prompt.run_script(con, script, output)


@main.command()
@click.argument("found")
@click.argument("truth")
@click.option("--json", "as_json", is_flag=True, help="Print the measures as JSON.")
@takes(EvaluateOptions)
@show_sql
def evaluate(found: str, truth: str, as_json: bool, **options: Any) -> None:
    """Measure the groups or pairs in FOUND against the (id, entity) rows of TRUTH."""
    import json

    from dedupsql.sources.files import read_file
    from dedupsql.workflows import evaluate

    given = EvaluateOptions.of(**options)
    evaluation = evaluate.evaluate(read_file(found, given), read_file(truth, given), given)
    measures = {name: value for name, value in asdict(evaluation).items() if value is not None}
    lines = (f"{name:<14}{value:{'.4f' if isinstance(value, float) else 'd'}}" for name, value in measures.items())
    click.echo(json.dumps(measures) if as_json else "\n".join(lines))
