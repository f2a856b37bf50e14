"""One command's use of the terminal and the process: output, threads, errors and exit status."""

import os
import shlex
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from rich.table import Table

from ...features.errors import InputError
from ...searchers.runtime.display import PlainConsole
from ...searchers.runtime.errors import ClusterError, StorageError
from ...searchers.runtime.progress import Bar
from ..folder.folder import MANIFEST, REPORT
from ..folder.status import NoticeStatus, Status
from ..listener import Listener
from . import terminal
from .interrupts import on_interrupt

if TYPE_CHECKING:
    import polars as pl

    from ...features.notices import Notice
    from ...features.tables.loading import Training
    from ..study import Study

FAILED, MISTAKE, INTERRUPTED = 1, 2, 130
BAD_PATHS = (FileExistsError, FileNotFoundError, IsADirectoryError, NotADirectoryError)
THREAD_LIMITS = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class CommandConsole(Listener):
    """Shows results on standard output, and progress and errors on standard error."""

    def __init__(self, start: float, scheduler: str | None) -> None:
        self.start, self.scheduler = start, scheduler
        self.out, self.errors = PlainConsole(), PlainConsole(stderr=True)
        self.bar = Bar(self.errors)
        self.told: set[str] = set()
        self.folder: Path | None = None
        self.needs_trust = False
        self.stopping = threading.Lock()

    def started(self) -> float:
        return self.start

    def loaded(self, training: "Training") -> None:
        self.bar.stop()
        self.out.print(terminal.columns_table(training.layout.describe()))
        self.notify(training.notices)

    def running(self, folder: Path, needs_trust: bool) -> None:
        self.folder, self.needs_trust = folder, needs_trust

    def progress(self, stage: str, fraction: float, best: float | None = None) -> None:
        self.bar.show(stage, fraction, best)

    def finished(self, notices: Iterable["Notice"]) -> None:
        """The notices wait for `conclude`, which shows them below the estimate."""

    def notify(self, notices: Iterable["Notice | NoticeStatus"]) -> None:
        """Show each notice once, but a prominent one whenever it comes."""
        for notice in notices:
            if notice.prominent:
                self.say(f"Warning: {notice.text}", style="bold yellow")
            elif notice.text not in self.told:
                self.say(f"Notice: {notice.text}")
            self.told.add(notice.text)

    def say(self, *lines: str, style: str | None = None) -> None:
        self.bar.stop()
        self.out.print("\n".join(lines), style=style, soft_wrap=True)

    def tabulate(self, tables: Iterable[Table]) -> None:
        for table in tables:
            self.out.print("", table)

    def conclude(self, study: "Study") -> None:
        status = study.status()
        self.say("", *terminal.summary_lines(status))
        self.tabulate(terminal.choice_tables(status))
        self.notify(status.notices)
        self.say(f"Report: {study.path / REPORT}")

    def wrote(self, table: "pl.DataFrame", out: Path) -> None:
        self.say(f"Wrote {table.height:,} rows to {out}")

    def show_status(self, folder: Path, status: Status, as_json: bool) -> None:
        if as_json:
            print(status.model_dump_json(ensure_ascii=True))
            return
        done = "" if status.state == "finished" else f", {status.progress:.0%} done"
        self.say(f"{folder}: {status.state}{done}", *terminal.summary_lines(status))
        self.tabulate([*terminal.choice_tables(status), *terminal.status_tables(status)])
        self.notify(status.notices)

    def fail(self, message: str, code: int) -> NoReturn:
        self.bar.stop()
        self.errors.print(message, soft_wrap=True)
        raise SystemExit(code)

    def stop(self) -> NoReturn:
        """Exit without waiting for any thread: the folder is whole at every moment."""
        with self.stopping:
            try:
                self.fail(f"Stopped.{self.way_on()}", INTERRUPTED)
            finally:
                os._exit(INTERRUPTED)

    def way_on(self) -> str:
        """Say how to resume, if there is a study to resume."""
        if self.folder is None or not (self.folder / MANIFEST).exists():
            return ""
        words = ["covey", "resume", str(self.folder), *(["--trust"] if self.needs_trust else [])]
        words += ["--scheduler", self.scheduler] if self.scheduler else []
        return f" Continue with: {shlex.join(words)}"


@contextmanager
def command(
    start: float, jobs: int | None, scheduler: str | None = None
) -> Iterator[CommandConsole]:
    """Frame a command. `start` is when the process began, on the monotonic clock."""
    if jobs is not None:
        # These libraries size their pools as they are imported.
        os.environ.update(dict.fromkeys(THREAD_LIMITS, str(jobs)))
    console = CommandConsole(start, scheduler)
    with on_interrupt(console.stop):
        try:
            yield console
        except KeyboardInterrupt:
            # Polars raises this by itself.
            console.stop()
        except (ClusterError, StorageError) as error:
            resumes = console.way_on()
            console.fail(f"Error: {error}{resumes}", FAILED if resumes else MISTAKE)
        except InputError as error:
            console.fail(f"Error: {error}", MISTAKE)
        except (*BAD_PATHS, PermissionError) as error:
            console.fail(f"Error: {error}. Check the path and its permissions.", MISTAKE)
        except OSError as error:
            cause = f"Error: a file could not be written or read: {error}. Check the disk's space."
            console.fail(cause + console.way_on(), FAILED)
        finally:
            console.bar.stop()
