"""A job of the library, with Python's exceptions, warnings and Ctrl-C."""

import contextlib
import inspect
import os
import queue
import re
import threading
import warnings
from collections.abc import Callable
from typing import Any

from ipsm import _library
from ipsm._library import OPTIONS, decode, encode, library
from ipsm._progress import Progress


class IpsmError(ValueError):
    """The data cannot be used, or a file cannot be read or written."""


class UsageError(IpsmError):
    """An option is wrong or missing."""


class IpsmWarning(UserWarning):
    """Something in the data deserves a look, such as samples that were dropped."""


def warn(text: str) -> None:
    """Points the warning at the caller's line, outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, IpsmWarning, stacklevel=level)


class Job:
    """For use in a `with` statement."""

    def __init__(self, command: str, quiet: bool = True) -> None:
        self.command, self.quiet = command, quiet
        self.printed: list[str] = []
        self.arrays: list[Any] = []  # the library reads their cells where they are
        self.handle = library.ipsm_job_for(encode(command))
        if not self.handle:
            raise MemoryError

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        library.ipsm_job_free(self.handle)

    def in_python_words(self, message: bytes) -> str:
        text = re.sub(r"/vsimem/ipsm_\w+/([^/]*?)\.(csv|vrt)", r"\1", decode(message))
        return re.sub(
            r"(?<![\w-])--([a-z][a-z-]*)",
            lambda found: (
                f"`{found[1].replace('-', '_')}`" if found[1] in OPTIONS[self.command] else found[0]
            ),
            text,
        )

    def check(self, status: int) -> None:
        if status != _library.OK:
            kind = UsageError if status == _library.MISUSED else IpsmError
            raise kind(self.in_python_words(library.ipsm_job_error(self.handle)))

    def path_from(self, function: Callable[..., bytes | None], *arguments: Any) -> str:
        path = function(self.handle, *arguments)
        self.check(_library.OK if path else _library.FAILED)
        return os.fsdecode(path or b"")

    def add(self, argument: str) -> None:
        self.check(library.ipsm_job_add_covariate(self.handle, encode(argument)))

    def set(self, option: str, text: str | None) -> None:
        value = None if text is None else encode(text)
        self.check(library.ipsm_job_set(self.handle, encode(option), value))

    def call(self, function: Callable[..., int], *arguments: Any) -> None:
        """Calls a function that may take long.

        It runs on another thread, because Python sees Ctrl-C only between its own statements.
        What it reports is shown from this thread, where warnings and notebooks expect it.
        """
        events: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        finished = threading.Event()
        progress = Progress()
        on_note = _library.TextCallback(lambda _, text: events.put(("note", text)))
        on_print = _library.TextCallback(lambda _, text: events.put(("print", text)))
        on_progress = _library.ProgressCallback(lambda _, *state: events.put(("progress", *state)))
        library.ipsm_job_observe(self.handle, on_note, on_progress, None)
        library.ipsm_job_listen(self.handle, on_print, None, None)

        def work() -> None:
            try:
                events.put(("status", function(self.handle, *arguments)))
            except Exception as error:
                events.put(("error", error))
            finished.set()

        thread = threading.Thread(target=work, name="ipsm")
        try:
            thread.start()
            status = self._follow(events, progress)
        except BaseException:
            library.ipsm_job_cancel(self.handle)
            raise
        finally:
            # The job and its arrays must not be freed under the library, even at a second Ctrl-C.
            while thread in threading.enumerate() and not finished.is_set():
                with contextlib.suppress(KeyboardInterrupt):
                    finished.wait()
            progress.close()
        self.check(status)

    def _follow(self, events: "queue.SimpleQueue[tuple[Any, ...]]", progress: Progress) -> int:
        while True:
            # A signal that lands on another thread does not end this wait, so it has a limit.
            try:
                kind, first, *rest = events.get(timeout=0.2)
            except queue.Empty:
                continue
            if kind == "status":
                return int(first)
            if kind == "error":
                raise first
            if kind == "note":
                progress.close()
                warn(self.in_python_words(first))
            elif kind == "print":
                self.printed.append(decode(first))
            elif not self.quiet:
                progress.show(decode(first), rest[0])
