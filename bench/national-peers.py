#!/usr/bin/env python3
"""Prints the table of a national mapper's job in docs/speed.md: kriging beside two peers.

The workload is that of `ipsm bench --suite national`. It is made in FOLDER, unless it is there
already. Each job fits a model and maps one property with its 90% interval. Jobs run as whole
processes that take turns, and each is scored at sites that no job has seen.

It needs GNU time, Python with xgboost and rasterio, and R with terra and ranger.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

BENCH = Path(__file__).resolve().parent
IPSM = os.environ.get("IPSM", str(BENCH.parent / "build/ipsm"))
TARGET, CLASSES = "som", "geology"
HELD_OUT = 4000
JOBS = ("kriging", "boosted", "forest", "stack", "cog", "many", "floor")
Command = list[str | Path]


@dataclass
class Run:
    seconds: float
    megabytes: float
    r2: float
    coverage: float


def execute(command: Command, **environment: str) -> str:
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command[:8]))} ... failed:\n{done.stderr}")
    return done.stdout


def measure(command: Command, work: Path, **environment: str) -> tuple[float, float, str]:
    """Gives the seconds, the peak megabytes and the output of one process."""
    usage = work / "usage"
    start = time.perf_counter()
    output = execute(["/usr/bin/time", "-f", "%M", "-o", usage, *command], **environment)
    return time.perf_counter() - start, int(usage.read_text()) / 1024, output


def split_samples(source: Path, count: int, work: Path) -> None:
    """The sites are in random order, so the first ones train and the last ones are held out."""
    header, *rows = source.read_text().splitlines(keepends=True)
    parts = {"usual": rows[:count], "many": rows[:-HELD_OUT], "held_out": rows[-HELD_OUT:]}
    for name, part in parts.items():
        (work / f"{name}.csv").write_text(header + "".join(part))


def write_stack(layers: list[Path], path: Path) -> None:
    """Copies the layers into one pixel-interleaved file, as terra and Earth Engine write them."""
    with ExitStack() as files:
        sources = [files.enter_context(rasterio.open(layer)) for layer in layers]
        profile = sources[0].profile | {"count": len(layers), "interleave": "pixel"}
        stack = files.enter_context(rasterio.open(path, "w", bigtiff="yes", **profile))
        stack.descriptions = [layer.stem for layer in layers]
        for _, block in stack.block_windows(1):
            window = Window(0, block.row_off, stack.width, block.height)
            stack.write(np.stack([one.read(1, window=window) for one in sources]), window=window)


def run_mapper(command: Command, work: Path) -> Run:
    """Times a command that writes into work/maps, and scores those maps."""
    shutil.rmtree(work / "maps", ignore_errors=True)
    seconds, megabytes, _ = measure(command, work)
    sites = np.genfromtxt(work / "held_out.csv", delimiter=",", names=True)
    predictions = []
    for suffix in ("", "_lower", "_upper"):
        with rasterio.open(work / f"maps/{TARGET}{suffix}.tif") as file:
            cells = rasterio.transform.rowcol(file.transform, sites["x"], sites["y"])
            predictions.append(file.read(1)[cells])
    (estimate, lower, upper), observed = predictions, sites[TARGET]
    r2 = 1 - np.mean((estimate - observed) ** 2) / observed.var()
    return Run(seconds, megabytes, r2, np.mean((lower <= observed) & (observed <= upper)))


def run_forest(layers: list[Path], share: float, work: Path) -> Run:
    command: Command = [BENCH / "forest.R", work / "usual.csv", TARGET, CLASSES, str(share)]
    _, megabytes, output = measure(command + layers, work, HELD_OUT=str(work / "held_out.csv"))
    seconds, r2, coverage = map(float, re.findall(r"(?:in all|R2|coverage) (-?[\d.]+)", output))
    return Run(seconds, megabytes, r2, coverage)


def mappers(layers: list[Path], count: int, work: Path) -> dict[str, tuple[str, Command]]:
    """The title and the command of each job that makes whole maps."""

    def kriging(covariates: list[Path], samples: str, *options: str) -> Command:
        inputs: Command = [*covariates, "--categorical", CLASSES, "--samples", work / samples]
        return [IPSM, "predict", *inputs, "--target", TARGET, "--out", work / "maps", *options]

    boosted: Command = [sys.executable, BENCH / "boosted.py", work / "usual.csv", TARGET]
    return {
        "kriging": ("**Kriging**", kriging(layers, "usual.csv")),
        "boosted": ("Boosted trees (XGBoost)", [*boosted, work / "maps", *layers]),
        "stack": (
            "Kriging from one pixel-interleaved file",
            kriging([work / "stack.tif"], "usual.csv"),
        ),
        "cog": ("Kriging with `--format cog`", kriging(layers, "usual.csv", "--format", "cog")),
        "many": (f"Kriging with {10 * count:,} samples", kriging(layers, "many.csv")),
    }


def print_row(title: str, runs: list[Run]) -> None:
    seconds = [run.seconds for run in runs]
    spread = f" ± {(max(seconds) - min(seconds)) / 2:.1f}" if len(runs) > 1 else ""
    print(
        f"| {title} | {statistics.median(seconds):.1f}{spread} "
        f"| {max(run.megabytes for run in runs):,.0f} "
        f"| {runs[0].r2:.3f} | {runs[0].coverage:.1%} |",
        flush=True,
    )


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="where the workload is kept")
    add("--cell", type=int, default=270, help="the cell size in metres (270)")
    add("--samples", type=int, default=5000, help="how many samples (5000)")
    add("--runs", type=int, default=3, help="runs of each job; the forest runs once (3)")
    add("--share", type=float, default=0.15, help="the share of rows that the forest maps (0.15)")
    add("--only", nargs="+", choices=JOBS, default=JOBS, help="some of the jobs")
    return parser.parse_args()


def main() -> None:
    options = read_options()
    bench: Command = [IPSM, "bench", "--suite", "national", "--workload", options.folder]
    bench += ["--cell", str(options.cell)]
    sites = 10 * options.samples + HELD_OUT
    execute([*bench, "--samples", str(sites), "--repeats", "0"])
    workload = options.folder / f"{options.cell}m"
    layers = sorted(workload.glob("covariates/*.tif")) + sorted(workload.glob("mixtures/*.tif"))

    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        work = Path(scratch)
        split_samples(workload / f"samples_{sites}.csv", options.samples, work)
        if "stack" in options.only:
            write_stack(layers, work / "stack.tif")
        every_job = mappers(layers, options.samples, work)
        jobs = [job for name, job in every_job.items() if name in options.only]
        runs: dict[str, list[Run]] = {title: [] for title, _ in jobs}
        for _ in range(options.runs):
            for title, command in jobs:
                runs[title].append(run_mapper(command, work))

        print(f"{len(layers)} covariates, {options.samples:,} samples, cells of {options.cell} m\n")
        print("| Job | Seconds | Peak MB | Held-out R² | Inside the 90% interval |")
        print("|---|---|---|---|---|")
        for title in runs:
            print_row(title, runs[title])
        if "forest" in options.only:
            title = f"Quantile forest (ranger), scaled up from {options.share:.0%} of the rows"
            print_row(title, [run_forest(layers, options.share, work)])
        if "floor" in options.only:
            result = work / "bench.json"
            repeats = str(options.runs)
            execute([*bench, "--samples", "282", "--repeats", repeats, "--out", result])
            floor = json.loads(result.read_text())["rows"][0]["seconds"]["floor"]["median"]
            print(f"| The floor | {floor:.1f} | | | |")


if __name__ == "__main__":
    main()
