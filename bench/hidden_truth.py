#!/usr/bin/python3
"""Hides one real layer, samples it, and holds kriging's totals and suggested sites against it.

usage: bench/hidden_truth.py DATA [DRAWS]

DATA holds eberg, hunter and edgeroi, each with covariates/. It needs GDAL's Python bindings.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from osgeo import gdal

IPSM = Path(__file__).resolve().parent.parent / "build/ipsm"
# The hidden layer, and the categorical ones.
AREAS = {
    "eberg": ("TIRAST6", ["--categorical", "PRMGEO6,LNCCOR6"]),
    "hunter": ("NDVI", []),
    "edgeroi": ("EV1MOD5", ["--categorical", "PMTGEO5"]),
}
SAMPLES, CLUSTERS, FIRST_SAMPLES, NEW_SITES = 300, 15, 100, 20
Z_90 = 1.645

Cells = NDArray[np.intp]
Values = NDArray[np.float64]


def read(path: Path) -> Values:
    raster = gdal.Open(str(path))
    band = raster.GetRasterBand(1)
    cells = np.where(band.GetMaskBand().ReadAsArray() > 0, band.ReadAsArray(), np.nan)
    return np.asarray(cells, float).ravel()


def table(path: Path) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


class Area:
    """One set of covariates, cut into 4 x 4 regions."""

    def __init__(self, folder: Path, hidden: str, options: list[str], work: Path) -> None:
        self.work = work
        self.options = [str(folder), "--exclude", hidden, *options]
        self.truth = read(folder / f"{hidden}.tif")
        self.valid = np.flatnonzero(~np.isnan(sum(map(read, folder.glob("*.tif")))))
        grid = gdal.Open(str(folder / f"{hidden}.tif"))
        self.width, height = grid.RasterXSize, grid.RasterYSize
        self.transform = grid.GetGeoTransform()
        rows, columns = np.divmod(np.arange(self.truth.size), self.width)
        self.zones = 1 + rows * 4 // height * 4 + columns * 4 // self.width
        zones = gdal.GetDriverByName("GTiff").Create(str(work / "zones.tif"), self.width, height)
        zones.SetGeoTransform(self.transform)
        zones.SetProjection(grid.GetProjection())
        zones.WriteArray(self.zones.reshape(height, self.width))

    def run(self, command: str, truth: Values, cells: Cells, *more: str) -> None:
        rows, columns = np.divmod(cells, self.width)
        west, width, _, north, _, height = self.transform
        points = [west + (columns + 0.5) * width, north + (rows + 0.5) * height, truth[cells]]
        table = np.column_stack(points)
        np.savetxt(self.work / "s.csv", table, "%.10g", ",", header="x,y,v", comments="")
        usual = ["--samples", "s.csv", "--target", "v", "--method", "kriging", "--overwrite"]
        words = [str(IPSM), command, *self.options, *usual, *more]
        subprocess.run(words, cwd=self.work, check=True, capture_output=True)

    def draw(self, rng: np.random.Generator, count: int) -> Cells:
        return rng.choice(self.valid, count, replace=False)

    def draw_clusters(self, rng: np.random.Generator) -> Cells:
        """Each cluster is drawn from the nearest 1% of the area."""
        rows, columns = np.divmod(self.valid, self.width)
        parts = []
        for centre in rng.choice(self.valid.size, CLUSTERS):
            order = np.argsort(np.hypot(rows - rows[centre], columns - columns[centre]))
            near = self.valid[order[: self.valid.size // 100]]
            parts.append(rng.choice(near, SAMPLES // CLUSTERS, replace=False))
        return np.concatenate(parts)

    def totals(self, truth: Values, cells: Cells, transform: str) -> list[float]:
        """The share of regions held, whether the whole is, and its width over the plain mean's."""
        more = ["--interval", "0.9", "--regions", "zones.tif", "--transform", transform]
        self.run("predict", truth, cells, *more, "--out", "maps")
        held, width = [], 0.0
        for row in table(self.work / "maps/regions.csv"):
            if row["map"] == "v" and row["mean_lower"]:
                inside = self.valid
                if row["region"].isdigit():
                    inside = inside[self.zones[inside] == int(row["region"])]
                lower, upper = float(row["mean_lower"]), float(row["mean_upper"])
                held.append(lower <= truth[inside].mean() <= upper)
                width = upper - lower
        plain = 2 * Z_90 * truth[cells].std(ddof=1) / np.sqrt(cells.size)
        return [float(np.mean(held[:-1])), held[-1], width / plain]

    def error(self, cells: Cells) -> float:
        self.run("predict", self.truth, cells, "--out", "maps")
        errors = (read(self.work / "maps/v.tif") - self.truth)[self.valid]
        return float(np.sqrt(np.mean(errors**2)))

    def gains(self, rng: np.random.Generator) -> list[float]:
        """By how many percent suggested sites lower the real RMSE, and random ones."""
        cells = self.draw(rng, FIRST_SAMPLES + NEW_SITES)
        first = cells[:FIRST_SAMPLES]
        self.run("suggest", self.truth, first, "--count", str(NEW_SITES), "--out", "next.csv")
        west, width, _, north, _, height = self.transform
        suggested = [
            int((float(row["y"]) - north) / height) * self.width
            + int((float(row["x"]) - west) / width)
            for row in table(self.work / "next.csv")
        ]
        before = self.error(first)
        return [100 * (1 - self.error(more) / before) for more in (np.r_[first, suggested], cells)]


def report(name: str, area: Area, draws: int) -> None:
    seeds = [np.random.default_rng(seed) for seed in range(draws)]
    known = area.truth[area.valid]
    skewed = np.exp(0.7 * (area.truth - known.mean()) / known.std())
    cases = {
        "random": [area.totals(area.truth, area.draw(rng, SAMPLES), "none") for rng in seeds],
        "skewed": [area.totals(skewed, area.draw(rng, SAMPLES), "log") for rng in seeds],
        "clustered": [area.totals(area.truth, area.draw_clusters(rng), "none") for rng in seeds],
    }
    for case, results in cases.items():
        regions, whole, width = np.mean(results, axis=0)
        print(f"{name:8} {case:10} regions held {regions:.3f}, whole {whole:.2f}, ", end="")
        print(f"its width {width:.2f} of the plain mean's")
    suggested, random = np.mean([area.gains(rng) for rng in seeds], axis=0)
    print(f"{name:8} RMSE falls by {suggested:.1f}% with suggested sites, {random:.1f}% at random")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    gdal.UseExceptions()
    for name, (hidden, options) in AREAS.items():
        with tempfile.TemporaryDirectory() as work:
            folder = Path(sys.argv[1]).resolve() / name / "covariates"
            area = Area(folder, hidden, options, Path(work))
            report(name, area, int(sys.argv[2]) if len(sys.argv) > 2 else 20)


if __name__ == "__main__":
    main()
