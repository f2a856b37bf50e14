"""A progress bar on standard error, or now and then a line where that is no terminal."""

import time
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

#: Seconds between lines in a log.
QUIET = 15.0


class Bar:
    def __init__(self, console: Console) -> None:
        self.console = console
        self.bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TextColumn("{task.fields[remarks]}", markup=False),
            console=console,
            transient=True,
            refresh_per_second=4,
            speed_estimate_period=600,
            redirect_stdout=False,
        )
        self.task = self.bar.add_task("", total=1.0, remarks="")
        self.stage, self.logged = "", time.monotonic()

    def show(self, stage: str, fraction: float, best: float | None) -> None:
        left = self.bar.tasks[0].time_remaining
        remarks = [f"{timedelta(seconds=left)} left"] if left else []
        if best is not None:
            remarks.append(f"search loss {best:.4g} (optimistic)")
        self.bar.update(
            self.task, description=stage, completed=fraction, remarks=", ".join(remarks)
        )
        if self.console.is_interactive:
            self.bar.start()
        # The first stage gets no line of its own, so that a mistake is the only message.
        elif self.stage not in ("", stage) or time.monotonic() > self.logged + QUIET:
            self.console.print(", ".join([f"{stage}: {fraction:.0%}", *remarks]), soft_wrap=True)
            self.logged = time.monotonic()
        self.stage = stage

    def stop(self) -> None:
        if self.bar.live.is_started:
            self.bar.stop()
