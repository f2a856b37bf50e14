"""The command line. Each command imports what it needs, so that all of them start quickly."""

import atexit
import gc
import sys
import time as clock
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from . import flags

if TYPE_CHECKING:
    from ..study import Study
    from .console import CommandConsole

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    # Rich's help pages take longer to import than the rest of `--help`.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
#: Seconds that the process had run before a command began.
_head_start = 0.0
#: The garbage collector's thresholds: Python 3.11's, but with a tenth of the full collections.
#: While the libraries load, each of those scans all their objects and frees nothing.
GC_THRESHOLDS = 700, 10, 100


def main() -> None:
    global _head_start
    # So far the process has only computed, so its processor time is its age.
    _head_start = clock.process_time()
    gc.set_threshold(*GC_THRESHOLDS)
    # Otherwise Python spends half a second of its exit on freeing the libraries' objects.
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(prog_name="covey")


def _console(
    jobs: int | None, scheduler: str | None = None
) -> AbstractContextManager["CommandConsole"]:
    start = clock.monotonic() - _head_start
    from .console import command

    return command(start, jobs, scheduler)


def _open(
    folder: Path, storage: str | None, trust: bool, jobs: int | None, console: "CommandConsole"
) -> "Study":
    from ..study import Study

    return Study.open(folder, storage=storage, trust=trust, jobs=jobs, listener=console)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"covey {version('covey')}")
        raise typer.Exit


@app.callback()
def covey(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Build features from tables, event logs and text, search their subsets, average the best."""


@app.command("select", help="Choose the best few input columns, and run a study on those alone.")
@app.command()
def run(
    context: typer.Context,
    file: flags.Source,
    target: flags.Target = None,
    id_column: flags.Id = None,
    test: flags.Test = None,
    events: flags.Events = None,
    drop: flags.Drop = None,
    metric: flags.Metric = None,
    horizon: flags.Horizon = None,
    key: flags.Key = None,
    time_column: flags.TimeColumn = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The new study folder. Default: NAME.covey.")
    ] = None,
    time: flags.Time = None,
    evaluations: flags.Evaluations = None,
    seed: flags.Seed = None,
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
    storage: flags.Storage = None,
    columns: flags.Columns = None,
    require: flags.Require = None,
    cost: flags.Cost = None,
    max_cost: flags.MaxCost = None,
    bundle: flags.Bundle = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show how the columns are understood, and stop.")
    ] = False,
) -> None:
    """Build the bank, search it and pick the ensemble."""
    with _console(jobs, scheduler) as console:
        from ..config.overrides import from_flags, read_bundles, read_costs, selecting
        from ..folder.starting import load_tables, require_possible
        from ..study import Study

        study_file = from_flags(
            file,
            target,
            id_column,
            test,
            events or [],
            drop or [],
            metric,
            horizon,
            key or [],
            time_column,
        )
        limits = {
            "columns": columns,
            "require": require or None,
            "costs": read_costs(cost or []) or None,
            "max_cost": max_cost,
            "bundles": read_bundles(bundle or []) or None,
        }
        if context.info_name == "select" or any(one is not None for one in limits.values()):
            study_file = selecting(study_file, **limits)
        if dry_run:
            training, _ = load_tables(study_file.contents)
            console.loaded(training)
            require_possible(study_file.contents, training)
            return
        study = Study.launch(
            study_file,
            out,
            time=time,
            evaluations=evaluations,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            storage=storage,
            listener=console,
        )
        console.conclude(study)


@app.command()
def resume(
    folder: flags.StudyFolder,
    time: flags.Time = None,
    evaluations: flags.Evaluations = None,
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
    storage: flags.Storage = None,
    trust: flags.Trust = False,
    ignore_edits: Annotated[
        bool, Option("--ignore-edits", help="Go on as at the start, though the study file changed.")
    ] = False,
) -> None:
    """Finish a study or, with a budget, search that much further."""
    with _console(jobs, scheduler) as console:
        study = _open(folder, storage, trust, jobs, console)
        study.resume(
            time=time, evaluations=evaluations, scheduler=scheduler, ignore_edits=ignore_edits
        )
        console.conclude(study)


@app.command()
def export(
    folder: flags.StudyFolder,
    out: flags.OutFile,
    label: flags.Label = False,
    members: flags.Members = False,
    interval: flags.Interval = None,
    oof: Annotated[
        bool, Option("--oof", help="Write the training rows' held-out predictions.")
    ] = False,
    selected: Annotated[
        bool, Option("--selected", help="Write the features that matter, ranked.")
    ] = False,
    submission: Annotated[
        Path | None, Option(metavar="FILE", help="Follow this sample's header and row order.")
    ] = None,
    jobs: flags.Jobs = None,
    storage: flags.Storage = None,
    trust: flags.Trust = False,
) -> None:
    """Write predictions for the study's test table, or as of its log's end."""
    with _console(jobs) as console:
        table = _open(folder, storage, trust, jobs, console).export(
            out,
            label=label,
            members=members,
            interval=interval,
            oof=oof,
            selected=selected,
            submission=submission,
        )
        console.wrote(table, out)


@app.command()
def predict(
    folder: flags.StudyFolder,
    out: flags.OutFile,
    table: Annotated[
        Path | None, Argument(metavar="[TABLE]", help="The rows to score. Snapshots need none.")
    ] = None,
    events: flags.Events = None,
    append: flags.Append = False,
    at: Annotated[
        str | None, Option(metavar="DATE", help="Score a log's active entities as of this time.")
    ] = None,
    label: flags.Label = False,
    members: flags.Members = False,
    interval: flags.Interval = None,
    explain: Annotated[
        int, Option(metavar="N", min=0, help="Add the N features that moved each score most.")
    ] = 0,
    jobs: flags.Jobs = None,
    storage: flags.Storage = None,
    trust: flags.Trust = False,
) -> None:
    """Score new rows."""
    with _console(jobs) as console:
        scored = _open(folder, storage, trust, jobs, console).predict(
            table,
            events or [],
            at=at,
            append=append,
            out=out,
            label=label,
            members=members,
            explain=explain,
            interval=interval,
        )
        console.wrote(scored, out)


@app.command()
def transform(
    folder: flags.StudyFolder,
    out: flags.OutFile,
    table: Annotated[
        Path | None, Argument(metavar="[TABLE]", help="Default: the training rows.")
    ] = None,
    events: flags.Events = None,
    jobs: flags.Jobs = None,
    storage: flags.Storage = None,
    trust: flags.Trust = False,
) -> None:
    """Write the model's features, invented ones included, for another model."""
    with _console(jobs) as console:
        study = _open(folder, storage, trust, jobs, console)
        console.wrote(study.transform(table, events or [], out=out), out)


@app.command()
def refit(
    folder: flags.StudyFolder,
    out: Annotated[Path, Option(metavar="DIR", help="The new study folder.")],
    train: Annotated[
        Path | None, Option(metavar="FILE", help="The new training table. Snapshots need none.")
    ] = None,
    events: flags.Events = None,
    append: flags.Append = False,
    test: flags.Test = None,
    jobs: flags.Jobs = None,
    storage: flags.Storage = None,
    trust: flags.Trust = False,
) -> None:
    """Fit a study's subsets to new data, with no search."""
    with _console(jobs) as console:
        study = _open(folder, storage, trust, jobs, console)
        console.conclude(study.refit(train, out, events=events or [], append=append, test=test))


@app.command()
def compare(
    first: flags.StudyFolder,
    second: flags.StudyFolder,
    storage: flags.Storage = None,
    trust: flags.Trust = False,
) -> None:
    """Compare two studies of the same rows, with an interval."""
    with _console(None) as console:
        from .terminal import comparison_lines

        one, other = (_open(folder, storage, trust, None, console) for folder in (first, second))
        console.say(*comparison_lines(str(first), str(second), one.compare(other)))


@app.command()
def status(
    folder: flags.StudyFolder,
    as_json: Annotated[bool, Option("--json", help="Print JSON, for programs.")] = False,
    storage: flags.Storage = None,
    trust: Annotated[bool, Option("--trust", hidden=True)] = False,
) -> None:
    """Show the progress, the estimate and the best subsets."""
    with _console(None) as console:
        from ..folder.folder import Folder

        console.show_status(folder, Folder(folder, storage, trust).status(), as_json)


@app.command()
def report(
    folder: flags.StudyFolder, storage: flags.Storage = None, trust: flags.Trust = False
) -> None:
    """Write DIR/report.html, one page that works offline."""
    with _console(None) as console:
        console.say(f"Wrote {_open(folder, storage, trust, None, console).report()}")


@app.command()
def features(
    file: flags.Source,
    out: flags.OutFile,
    target: flags.Target = None,
    id_column: flags.Id = None,
    events: flags.Events = None,
    drop: flags.Drop = None,
    horizon: flags.Horizon = None,
    key: flags.Key = None,
    time_column: flags.TimeColumn = None,
    jobs: flags.Jobs = None,
    storage: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Write the training rows' features, with no search."""
    with _console(jobs) as console:
        from ..config.overrides import from_flags
        from ..study import Study

        study_file = from_flags(
            file,
            target,
            id_column,
            None,
            events or [],
            drop or [],
            None,
            horizon,
            key or [],
            time_column,
        )
        console.wrote(Study.features(study_file, out, jobs=jobs, listener=console), out)


@app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The new study folder.")] = Path("covey-demo"),
    bidders: Annotated[int, Option(metavar="N", min=300, help="Bidders to generate.")] = 3000,
    bids: Annotated[int, Option(metavar="N", min=1, help="Bids to generate.")] = 200_000,
    time: flags.Time = None,
    evaluations: flags.Evaluations = None,
    seed: flags.Seed = None,
    jobs: flags.Jobs = None,
    storage: flags.Storage = None,
) -> None:
    """Find the bots among generated auction bidders."""
    with _console(jobs) as console:
        from ..demo import EVALUATIONS, check_demo, write_demo
        from ..study import Study

        console.say(
            f"The data is generated: {bids:,} bids by {bidders:,} bidders, some of them bots."
        )
        study_file, truth = write_demo(out, bidders, bids, seed or 0)
        study = Study.launch(
            study_file,
            out,
            time=time,
            evaluations=evaluations or (None if time else EVALUATIONS),
            seed=seed,
            jobs=jobs,
            storage=storage,
            listener=console,
        )
        console.conclude(study)
        predictions = study.export(out / "predictions.csv")
        console.wrote(predictions, out / "predictions.csv")
        console.say(check_demo(truth, predictions))
