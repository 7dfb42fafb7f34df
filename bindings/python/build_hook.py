"""Compiles the library and the program with the project's Makefile, and puts them in the wheel."""

import os
import runpy
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def compile_ipsm(root: Path, build: Path) -> None:
    make = ["make", "-s", f"-j{os.cpu_count() or 1}", f"BUILD={build}"]
    try:
        subprocess.run([*make, f"{build}/libipsm.so", f"{build}/ipsm"], cwd=root, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        lines = (root / "tools/packages.txt").read_text().splitlines()
        needed = " ".join(line.split(" ", 1)[1] for line in lines if line.startswith("build "))
        raise SystemExit(
            f"ipsm could not be compiled. It needs these packages (Debian's names): {needed}"
        ) from error


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit("ipsm has compiled and generated parts: install it without -e")
        root = Path(self.root)
        # Not BUILD itself, which conda's compilers set for another purpose.
        build = Path(os.environ.get("IPSM_BUILD", "build"))
        compile_ipsm(root, build)

        staged = root / build / "python/staged"
        staged.mkdir(parents=True, exist_ok=True)
        for name in ("libipsm.so", "ipsm"):
            subprocess.run(["strip", "-S", "-o", staged / name, root / build / name], check=True)
        generate = runpy.run_path(str(root / "bindings/python/generate.py"))["generate"]
        (staged / "_commands.py").write_text(generate(staged / "libipsm.so"), encoding="utf-8")

        # `make windows` names the folder of its build, which then takes the place of this one.
        windows = os.environ.get("IPSM_WINDOWS")
        if windows:
            patterns = ("*.exe", "*.dll", "proj", "licenses")
            carried = [path for pattern in patterns for path in (root / windows).glob(pattern)]
        else:
            carried = [staged / "libipsm.so", staged / "ipsm"]
        for path in (*carried, staged / "_commands.py"):
            build_data["force_include"][str(path)] = f"ipsm/{path.name}"
        # The library is called through ctypes, so one wheel serves every version of Python.
        platform = "win-amd64" if windows else sysconfig.get_platform()
        tag = platform.replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{tag}")
