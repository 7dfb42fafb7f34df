#!/usr/bin/python3
"""Draws stratified samples of a hidden real layer, and holds their estimates against its mean.

usage: bench/design.py DATA [DRAWS]

DATA holds eberg, hunter and edgeroi, each with covariates/. The draws are shared among these, on
grids that are thinned to about 60 cells across. It needs GDAL's Python bindings.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from hidden_truth import AREAS, IPSM, Values, read, table
from osgeo import gdal

SITES, CELLS_ACROSS = 60, 60
ESTIMATES = ("stratified", "model_assisted")


def run(work: Path, *words: str) -> None:
    usual = ["covariates", "--overwrite", "--threads", "1", "--backend", "openmp"]
    subprocess.run([str(IPSM), *words, *usual], cwd=work, check=True, capture_output=True)


def thin(folder: Path, hidden: str, work: Path) -> Values:
    """Writes the smaller grids, and gives the hidden layer over the mapping area."""
    (work / "covariates").mkdir()
    for path in folder.glob("*.tif"):
        place = work / "truth.tif" if path.stem == hidden else work / "covariates" / path.name
        gdal.Translate(str(place), str(path), width=CELLS_ACROSS)
    gaps = np.isnan(sum(map(read, (work / "covariates").glob("*.tif"))))
    return np.where(gaps, np.nan, read(work / "truth.tif"))


def study(folder: Path, hidden: str, options: list[str], seeds: range, work: Path) -> Values:
    """Prints an area's figures, and gives how many intervals of each estimate held the mean."""
    truth = thin(folder, hidden, work)
    grid = gdal.Open(str(work / "truth.tif"))
    west, width, _, north, _, height = grid.GetGeoTransform()
    options = [*options, "--mask", "truth.tif"]
    truth[truth == 0] = np.nan  # as the mask has it
    mean = np.nanmean(truth)
    times, chances = np.zeros(truth.size), np.full(truth.size, np.nan)
    limits = []
    for seed in seeds:
        design = ["--design", "stratified", "--count", str(SITES), "--seed", str(seed)]
        run(work, "suggest", *options, *design, "--out", "sites.csv")
        sites = table(work / "sites.csv")
        for site in sites:
            row, column = (float(site["y"]) - north) // height, (float(site["x"]) - west) // width
            cell = int(row * grid.RasterXSize + column)
            site["v"] = str(truth[cell])
            times[cell] += 1
            chances[cell] = abs(width * height) / 1e4 / float(site["weight"])
        with open(work / "results.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, list(sites[0]))
            writer.writeheader()
            writer.writerows(sites)
        samples = ["--samples", "results.csv", "--x", "x", "--y", "y", "--target", "v"]
        design = ["--stratum", "stratum", "--design-weight", "weight", "--extremes", "keep"]
        run(work, "predict", *options, *samples, *design, "--maps", "estimate", "--out", "maps")
        found = json.loads((work / "maps/report.json").read_bytes())["design"][0]
        limits.append(
            [[found[name]["mean_lower"], found[name]["mean_upper"]] for name in ESTIMATES]
        )

    inside = ~np.isnan(truth)
    chance = np.nan_to_num(chances, nan=np.nanmean(chances))[inside]
    expected = len(seeds) * chance
    squares = (times[inside] - expected) ** 2 / (expected * (1 - chance))
    print(
        f"{folder.parent.name}: chi-square of inclusion {squares.sum():.0f}, {inside.sum()} cells"
    )
    lower, upper = np.array(limits).T
    held = ((lower <= mean) & (mean <= upper)).sum(axis=1)
    errors = ((lower + upper) / 2 - mean) / np.nanstd(truth)
    for name, count, own in zip(ESTIMATES, held, errors, strict=True):
        print(f"  {name}: held {count / len(seeds):.3f}", end=", ")
        print(f"bias {own.mean():.4f} SD, RMSE {np.sqrt((own**2).mean()):.4f} SD", flush=True)
    return np.asarray(held, float)


def main() -> None:
    draws = int(sys.argv[2]) if len(sys.argv) > 2 else 1000
    held = np.zeros(len(ESTIMATES))
    for index, (name, (hidden, options)) in enumerate(AREAS.items()):
        with tempfile.TemporaryDirectory() as work:
            folder, seeds = Path(sys.argv[1], name, "covariates"), range(index, draws, len(AREAS))
            held += study(folder, hidden, options, seeds, Path(work))
    print(f"of {draws} draws:", dict(zip(ESTIMATES, held / draws, strict=True)))


if __name__ == "__main__":
    main()
