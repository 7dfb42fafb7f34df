"""A progress bar on one line, in a terminal or a notebook. Logs and pipes get none."""

import sys
import time

WIDTH = 30
FIRST_SECONDS, REDRAW_SECONDS = 0.3, 0.1


class Progress:
    def __init__(self) -> None:
        # Jupyter redraws a line after a carriage return too, and paints stderr as an error.
        in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        in_terminal = sys.stderr is not None and sys.stderr.isatty()
        self.stream = sys.stdout if in_notebook else sys.stderr if in_terminal else None
        self.due = time.monotonic() + FIRST_SECONDS
        self.drawn = 0

    def show(self, step: str, share: float) -> None:
        if self.stream and time.monotonic() >= self.due:
            self.due = time.monotonic() + REDRAW_SECONDS
            line = f"{step:<12} [{'#' * round(share * WIDTH):-<{WIDTH}}] {share:4.0%}"
            print("\r" + line.ljust(self.drawn), end="", file=self.stream, flush=True)
            self.drawn = max(self.drawn, len(line))

    def close(self) -> None:
        if self.drawn:
            print("\r" + " " * self.drawn, end="\r", file=self.stream, flush=True)
        self.drawn = 0
