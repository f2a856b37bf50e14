"""Shows how far a run is: as a bar in a terminal or a notebook, and now and then in a log."""

import time
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from .display import PlainConsole

#: Seconds between lines in a log, and between redrawings of a bar.
QUIET, REDRAW = 15.0, 0.25


class Bar:
    """A bar on standard error, or in the cell of a notebook."""

    def __init__(self, console: Console | None = None) -> None:
        self.console = console or PlainConsole(stderr=True)
        self.bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TextColumn("{task.fields[remarks]}", markup=False),
            console=self.console,
            transient=True,
            refresh_per_second=1 / REDRAW,
            speed_estimate_period=600,
            redirect_stdout=False,
        )
        self.task = self.bar.add_task("", total=1.0, remarks="")
        self.stage, self.shown = "", time.monotonic()
        self.cell: Any = None

    def show(self, stage: str, fraction: float, best: float | None = None) -> None:
        left = self.bar.tasks[0].time_remaining
        remarks = [f"{timedelta(seconds=left)} left"] if left else []
        if best is not None:
            remarks.append(f"search loss {best:.4g} (optimistic)")
        self.bar.update(
            self.task, description=stage, completed=fraction, remarks=", ".join(remarks)
        )
        line, waited = (
            ", ".join([f"{stage}: {fraction:.0%}", *remarks]),
            time.monotonic() - self.shown,
        )
        if self.console.is_jupyter:
            if stage != self.stage or waited > REDRAW:
                self._draw_in_cell(line, fraction)
        elif self.console.is_interactive:
            self.bar.start()
        # The first stage gets no line of its own, so that a mistake is the only message.
        elif self.stage not in ("", stage) or waited > QUIET:
            self.console.print(line, soft_wrap=True)
            self.shown = time.monotonic()
        self.stage = stage

    def stop(self) -> None:
        """Take the bar off a terminal. A notebook keeps it as it was last drawn."""
        if self.bar.live.is_started:
            self.bar.stop()

    def finish(self) -> None:
        """Show that the run is done, and be ready for another."""
        if self.cell is not None:
            self._draw_in_cell("done", 1.0)
        self.stop()
        self.bar.reset(self.task)
        self.stage, self.cell = "", None

    def _draw_in_cell(self, line: str, fraction: float) -> None:
        """Rich's own bar needs ipywidgets in a notebook, whereas every front end shows HTML."""
        from IPython.display import display

        html = f'<progress value="{fraction:.3f}"></progress> {line}'
        bundle = {"text/plain": line, "text/html": html}
        if self.cell is None:
            self.cell = display(bundle, raw=True, display_id=True)
        else:
            self.cell.update(bundle, raw=True)
        self.shown = time.monotonic()
