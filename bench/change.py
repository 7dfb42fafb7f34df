#!/usr/bin/python3
"""Holds `ipsm change` and --auxiliary against a truth that they do not see.

usage: bench/change.py DATA [change|auxiliary [DRAWS]]

DATA holds eberg, hunter and edgeroi, as for hidden_truth.py. It needs GDAL's Python bindings.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from hidden_truth import AREAS, IPSM, Area, Values, read, table
from osgeo import gdal

# The layer that is hidden as the change. That of hidden_truth.py is the level.
CHANGES = {"eberg": "NVILANx", "hunter": "Landsat_Band1", "edgeroi": "EV3MOD5"}
SITES, LONGEST_SIDE = 200, 140
# In SDs of the level.
CHANGE_MEAN, CHANGE_SD, NOISE = 0.1, 0.3, 0.1

PROPERTIES = ["CLYPPT", "SNDPPT", "PHIHO5", "ORCDRC"]
DEEP = ["30-60", "60-100"]
FOLDS = 5


def ipsm(work: Path, *words: str) -> None:
    command = [str(IPSM), *words, "--threads", "1", "--overwrite"]
    subprocess.run(command, cwd=work, check=True, capture_output=True)


def thin(folder: Path, work: Path) -> Path:
    """A copy of the covariates with only every few cells, which is quicker to map."""
    (work / "covariates").mkdir()
    for path in folder.glob("*.tif"):
        raster = gdal.Open(str(path))
        step = -(-max(raster.RasterXSize, raster.RasterYSize) // LONGEST_SIDE)
        width, height = raster.RasterXSize // step, raster.RasterYSize // step
        gdal.Translate(str(work / "covariates" / path.name), raster, width=width, height=height)
    return work / "covariates"


def standardise(area: Area, layer: Values) -> Values:
    return np.asarray((layer - layer[area.valid].mean()) / layer[area.valid].std())


def survey_twice(area: Area, change: Values, revisited: float, seed: int) -> list[float]:
    """The shares of regions, of the whole area and of cells that are held, the half-width of the
    whole area's interval, and whether that shows a change."""
    rng = np.random.default_rng(seed)
    drawn = area.draw(rng, 2 * SITES)
    skipped = round(SITES * (1 - revisited))
    cells = np.r_[drawn[:SITES], drawn[skipped : skipped + SITES]]
    later = np.arange(2 * SITES) >= SITES
    values = standardise(area, area.truth)[cells] + later * change[cells]
    rows, columns = np.divmod(cells, area.width)
    west, width, _, north, _, height = area.transform
    points = [west + (columns + 0.5) * width, north + (rows + 0.5) * height, 2010 + 10 * later]
    samples = np.column_stack([*points, values + rng.normal(0, NOISE, cells.size)])
    np.savetxt(area.work / "s.csv", samples, "%.10g", ",", header="x,y,year,v", comments="")
    usual = ["--samples", "s.csv", "--target", "v", "--time", "year", "--regions", "zones.tif"]
    ipsm(area.work, "change", *area.options, *usual, "--out", "maps")
    held, lower, upper = [], 0.0, 0.0
    for row in table(area.work / "maps/regions.csv"):
        if row["mean_lower"]:
            inside = area.valid
            if row["region"].isdigit():
                inside = inside[area.zones[inside] == int(row["region"])]
            lower, upper = float(row["mean_lower"]), float(row["mean_upper"])
            held.append(lower <= change[inside].mean() <= upper)
    observed = change + rng.normal(0, NOISE * np.sqrt(2), change.size)
    limits = [read(area.work / f"maps/v_change_{side}.tif") for side in ("lower", "upper")]
    of_cells = ((limits[0] <= observed) & (observed <= limits[1]))[area.valid].mean()
    return [np.mean(held[:-1]), held[-1], of_cells, (upper - lower) / 2, not lower <= 0 <= upper]


def score_changes(data: Path, draws: int) -> None:
    print("area     revisited  regions  whole  cells  half-width  claimed without a change")
    for name, (level, options) in AREAS.items():
        with tempfile.TemporaryDirectory() as work:
            folder = thin(data / name / "covariates", Path(work))
            area = Area(folder, level, [*options, "--exclude", CHANGES[name]], Path(work))
            layer = standardise(area, read(folder / f"{CHANGES[name]}.tif"))
            for share in (1, 0.5, 0):
                real, none = (
                    np.mean([survey_twice(area, change, share, s) for s in range(draws)], axis=0)
                    for change in (CHANGE_MEAN + CHANGE_SD * layer, 0 * layer)
                )
                print(f"{name:8} {share:9.0%} {real[0]:8.3f} {real[1]:6.2f} {real[2]:6.2f}", end="")
                print(f" {real[3]:11.3f} {none[4]:8.2f}", flush=True)


def held_out_r2(work: Path, folder: Path, target: str, truth: Values, *more: str) -> float:
    """Each fold's sites are predicted with none of their columns known."""
    rows = table(work / "s.csv")
    folds = np.array([int(row["fold"]) for row in rows])
    predicted = np.empty(truth.size)
    lines = np.array((work / "s.csv").read_text().splitlines())
    for fold in range(FOLDS):
        for name, chosen in (("train", folds != fold), ("test", folds == fold)):
            (work / f"{name}.csv").write_text("\n".join([lines[0], *lines[1:][chosen]]) + "\n")
        usual = ["--samples", "train.csv", "--target", target, "--at", "test.csv", "--out", "at"]
        ipsm(
            work, "predict", str(folder), *AREAS["edgeroi"][1], *usual, "--extremes", "keep", *more
        )
        points = table(work / "at/points.csv")
        predicted[folds == fold] = [float(row[f"{target}_predicted"]) for row in points]
    return float(1 - np.nanmean((predicted - truth) ** 2) / np.nanvar(truth))


def score_auxiliary(data: Path, draws: int) -> None:
    """The target is kept at a quarter of the sites. Its topsoil and the other properties at its
    depth are known at all of them."""
    folder, scores = data / "edgeroi/covariates", []
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        tables = [
            f"--{kind}={data}/edgeroi/{file}.csv"
            for kind, file in (("samples", "horizons"), ("sites", "sites"))
        ]
        columns = [
            "--profile=SOURCEID",
            "--top=UHDICM",
            "--bottom=LHDICM",
            "--samples-crs=EPSG:4283",
        ]
        layers = [
            "--depths",
            "0,15,30,60,100",
            "--target",
            ",".join(PROPERTIES),
            "--out",
            "all.csv",
        ]
        ipsm(work, "extract", str(folder), *AREAS["edgeroi"][1], *tables, *columns, *layers)
        rows = table(work / "all.csv")
        print("target            alone  auxiliary  noise")
        for measured in PROPERTIES:
            for depth in DEEP:
                target = f"{measured}_{depth}cm"
                helpers = [f"{other}_{depth}cm" for other in PROPERTIES if other != measured]
                names = ["x", "y", target, f"{measured}_0-15cm", *helpers]
                values = np.array([[float(row[name] or "nan") for name in names] for row in rows])
                results = []
                for seed in range(draws):
                    rng = np.random.default_rng(seed)
                    extra = [rng.normal(size=len(rows)), rng.permutation(len(rows)) % FOLDS]
                    samples = np.column_stack([values, *extra])
                    samples[rng.permutation(len(rows))[len(rows) // 4 :], 2] = np.nan
                    header = ",".join([*names, "noise", "fold"])
                    np.savetxt(work / "s.csv", samples, "%.10g", ",", header=header, comments="")
                    cases = ([], ["--auxiliary", ",".join(names[3:])], ["--auxiliary", "noise"])
                    results.append(
                        [held_out_r2(work, folder, target, values[:, 2], *c) for c in cases]
                    )
                scores.append(np.mean(results, axis=0))
                print(f"{target:16}", *(f"{r2:7.3f}" for r2 in scores[-1]), flush=True)
    print(f"{'mean':16}", *(f"{r2:7.3f}" for r2 in np.mean(scores, axis=0)))


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    gdal.UseExceptions()
    data, parts = Path(sys.argv[1]).resolve(), sys.argv[2:3] or ["change", "auxiliary"]
    draws = [int(word) for word in sys.argv[3:4]]
    if "change" in parts:
        score_changes(data, *draws or [20])
    if "auxiliary" in parts:
        score_auxiliary(data, *draws or [3])


if __name__ == "__main__":
    main()
