"""The `ipsm` command. It starts the package's program, without importing the package."""

import os
import signal
import subprocess
import sys
from pathlib import Path


def main() -> int:
    command = [str(Path(__file__).parent / "ipsm" / "ipsm"), *sys.argv[1:]]
    if sys.platform != "win32":
        os.execv(command[0], command)
    # Ctrl-C reaches the program too, which needs time to clean up.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    return subprocess.call([f"{command[0]}.exe", *command[1:]])
