"""Sets the CPU time and peak memory of a prediction from Python beside the program's.

usage: benchmark.py FOLDER_OF_GEOTIFFS
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio

import ipsm

SAMPLES, ROUNDS = 282, 3
SCRIPT = "import sys, ipsm; ipsm.predict(sys.argv[1], samples=sys.argv[2], target='z', quiet=True)"


def write_samples(raster: Path, path: Path) -> None:
    random = np.random.default_rng(1)
    with rasterio.open(raster) as dataset:
        valid = np.argwhere(dataset.read_masks(1)[::16, ::16]) * 16
        x, y = dataset.xy(*random.choice(valid, SAMPLES, replace=False).T)
    table = np.column_stack([x, y, random.random(SAMPLES)])
    np.savetxt(path, table, "%f", ",", header="x,y,z", comments="")


def show(title: str, seconds: float, kilobytes: float) -> None:
    print(f"{title:<36} {seconds:6.2f} s of CPU {kilobytes / 1024:7.0f} MB", flush=True)


def run(title: str, *command: str | Path) -> None:
    with subprocess.Popen(command) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{title} failed")
    show(title, used.ru_utime + used.ru_stime, used.ru_maxrss)


def from_arrays(rasters: list[Path], samples: Path) -> None:
    layers = {}
    with rasterio.Env(GDAL_CACHEMAX=16):
        for path in rasters:
            with rasterio.open(path) as dataset:
                layers[path.stem] = ipsm.Raster(
                    dataset.read(1), dataset.transform, dataset.crs, dataset.nodata
                )
    held = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"The arrays take {sum(each.cells.nbytes for each in layers.values()) >> 20} MB.")
    for _ in range(ROUNDS):
        before = sum(os.times()[:2])
        ipsm.predict(layers, samples=samples, target="z", quiet=True)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        show("Python, from arrays (beyond them)", sum(os.times()[:2]) - before, peak - held)


def main(folder: str) -> None:
    rasters = sorted(Path(folder).glob("*.tif"))
    program = Path(sys.executable).with_name("ipsm")
    with tempfile.TemporaryDirectory() as work:
        samples = Path(work, "samples.csv")
        write_samples(rasters[0], samples)
        for k in range(ROUNDS):
            options = (f"--samples={samples}", "--target=z", f"--out={work}/{k}", "--quiet")
            run("The program", program, "predict", folder, *options)
            run(
                "Python, from files (with its start)", sys.executable, "-c", SCRIPT, folder, samples
            )
        from_arrays(rasters, samples)


if __name__ == "__main__":
    main(*sys.argv[1:])
