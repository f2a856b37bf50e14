"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

StudyFolder = Annotated[Path, Argument(metavar="DIR", help="A study folder.")]
Source = Annotated[
    Path,
    Argument(metavar="FILE", help="A study file (.toml), or a table or event log with --target."),
]
OutFile = Annotated[Path, Option(metavar="FILE", help="A .csv, .parquet or .xlsx file to write.")]
Target = Annotated[
    str | None,
    Option(metavar="COL", help="The column to predict or, for a log, any(LOG), count(LOG), ..."),
]
Id = Annotated[str | None, Option("--id", metavar="COL", help="The column that names the rows.")]
Test = Annotated[Path | None, Option(metavar="FILE", help="The table that `export` predicts.")]
Events = Annotated[
    list[Path] | None, Option(metavar="FILE", help="An event table. Repeat it for each, in order.")
]
Drop = Annotated[list[str] | None, Option(metavar="COL", help="A column to leave out. Repeatable.")]
Horizon = Annotated[
    str | None, Option(metavar="90d", help="How far past its cutoff a row's label looks.")
]
Key = Annotated[
    list[str] | None,
    Option(metavar="COL", help="FILE is an event log, and this column names its entities."),
]
TimeColumn = Annotated[
    str | None, Option(metavar="COL", help="The column of FILE that holds its rows' times.")
]
Append = Annotated[bool, Option("--append", help="Add the --events to those that are kept.")]
Metric = Annotated[
    str | None,
    Option(metavar="NAME", help="auc, average_precision, logloss, accuracy, f1, rmse, rmsle, ..."),
]
Time = Annotated[str | None, Option(metavar="30s|5m|2h", help="Time for the whole command.")]
Evaluations = Annotated[int | None, Option(metavar="N", min=1, help="Subsets to score.")]
Seed = Annotated[int | None, Option(metavar="N", min=0, help="The seed of every random choice.")]
Jobs = Annotated[int | None, Option(metavar="N", min=1, help="Cores to use. Default: all.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster.")]
Storage = Annotated[
    str | None, Option(metavar="URL", help="The search's database. Default: $COVEY_STORAGE.")
]
Trust = Annotated[bool, Option("--trust", help="Let the folder's plug-ins run.")]
Label = Annotated[bool, Option("--label", help="Add the label of a binary task.")]
Interval = Annotated[
    float | None,
    Option(metavar="0.9", help="Add lower and upper, which hold this share of a number's values."),
]
Columns = Annotated[int | None, Option(metavar="N", min=1, help="Choose at most N input columns.")]
Require = Annotated[
    list[str] | None, Option(metavar="COL", help="Always choose this column. Repeatable.")
]
Cost = Annotated[
    list[str] | None,
    Option(metavar="COL=PRICE", help="What a column or bundle costs, if not 1. Repeatable."),
]
MaxCost = Annotated[
    float | None, Option(metavar="PRICE", help="The most that the chosen columns may cost.")
]
Bundle = Annotated[
    list[str] | None,
    Option(metavar="NAME=COL,COL", help="Columns that are chosen and paid for as one. Repeatable."),
]
Members = Annotated[bool, Option("--members", help="Add a column for each member.")]
