"""Finds and runs the ipsm program, and passes on its progress, warnings and errors."""

from __future__ import annotations

import os
import queue
import re
import shlex
import shutil
import subprocess
import threading
from typing import IO

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsProcessingException, QgsProcessingFeedback

from .parameters import in_dialog_words

SETTING = "IPSM_PROGRAM"
WHERE = "Settings > Options > Processing > Providers > ipsm"
# A QGIS that was started from a menu may lack these in its PATH.
USUAL_FOLDERS = ("~/.local/bin", "/usr/local/bin")
PROGRESS = re.compile(r"([^:]+): (\d+)%, [\d:]+ left")
# Windows would open a console for the program.
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
WARNING = "ipsm: warning: "


def find() -> str:
    chosen = ProcessingConfig.getSetting(SETTING)
    folders = [*os.get_exec_path(), *map(os.path.expanduser, USUAL_FOLDERS)]
    found: str | None = shutil.which(chosen or "ipsm", path=os.pathsep.join(folders))
    if not found:
        raise QgsProcessingException(
            f"The ipsm program was not found{f' at {chosen}' if chosen else ''}. "
            f"This plugin needs it. Install it, and give its path under {WHERE}."
        )
    return found


def forward(stream: IO[str], lines: queue.SimpleQueue[tuple[IO[str], str | None]]) -> None:
    for line in stream:
        lines.put((stream, line.rstrip("\n")))
    lines.put((stream, None))


def run(arguments: list[str], feedback: QgsProcessingFeedback) -> str | None:
    """Gives what the program printed, or None if the user cancelled it."""
    command = [find(), *arguments]
    feedback.pushCommandInfo(" ".join(map(shlex.quote, command)))
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            creationflags=NO_WINDOW,
        )
    except OSError as error:
        raise QgsProcessingException(f"{command[0]} cannot be run: {error.strerror}") from error

    lines: queue.SimpleQueue[tuple[IO[str], str | None]] = queue.SimpleQueue()
    printed, errors, open_streams, stopped, step = [], [], 2, False, ""
    with process:
        for each in (process.stdout, process.stderr):
            threading.Thread(target=forward, args=(each, lines), daemon=True).start()
        while open_streams:
            # Only one signal: the program cleans up after the first, and dies of a second.
            if feedback.isCanceled() and not stopped:
                process.terminate()
                stopped = True
            try:
                stream, line = lines.get(timeout=0.1)
            except queue.Empty:
                continue
            if line is None:
                open_streams -= 1
            elif stream is process.stdout:
                printed.append(line)
                feedback.pushConsoleInfo(line)
            elif line.startswith(WARNING):
                feedback.pushWarning(in_dialog_words(line[len(WARNING) :]))
            elif progress := PROGRESS.fullmatch(line):
                if progress[1] != step:
                    step = progress[1]
                    feedback.setProgressText(step.capitalize())
                feedback.setProgress(int(progress[2]))
            elif not line.startswith("See `ipsm"):
                errors.append(in_dialog_words(line))
    if stopped:
        return None
    if process.returncode:
        ended = f"The ipsm program ended with status {process.returncode}."
        raise QgsProcessingException("\n".join(errors) or ended)
    for line in errors:
        feedback.pushWarning(line)
    feedback.setProgress(100)
    return "\n".join(printed)
