#!/usr/bin/python3
"""Scores --propagate: shares of hidden layers, Brier scores on surveys, and its time beside gstat.

usage: bench/decisions.py shares DATA [DRAWS [LAYOUT...]]
       bench/decisions.py brier DATA [FOLDS...]
       bench/decisions.py gstat DATA

DATA holds eberg, hunter and edgeroi, each with covariates/, and the surveys in soils/. A LAYOUT is
random or clustered, and FOLDS are random or spatial.
It needs GDAL's Python bindings, and R with ranger or gstat.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from hidden_truth import AREAS, IPSM, SAMPLES, Area, Cells, Values, read, table
from osgeo import gdal

# For the ratio: a second hidden layer, which goes with the first.
PARTNERS = {"eberg": "DEMTOPx", "hunter": "Landsat_Band1", "edgeroi": "TWISRT5"}
CELLS = 12000  # about so many are kept of each area

FOREST = """
arguments <- commandArgs(TRUE)
points <- read.csv(arguments[1], stringsAsFactors = TRUE)
for (name in strsplit(arguments[2], ",")[[1]]) points[[name]] <- factor(points[[name]])
chance <- numeric(nrow(points))
for (fold in unique(points$fold)) {
  out <- points$fold == fold
  forest <- ranger::ranger(factor(high) ~ . - fold, points[!out, ], probability = TRUE, seed = 1,
                           num.trees = 300, respect.unordered.factors = "order", num.threads = 1,
                           verbose = FALSE)
  chance[out] <- predict(forest, points[out, ], verbose = FALSE)$predictions[, "1"]
}
cat(mean((chance - points$high)^2))
"""

# Sequential Gaussian simulation of the residuals of a linear trend. Only that step is timed.
GSTAT = """
cells <- read.csv("cells.csv")
points <- cells[cells$sampled == 1, ]
points$rest <- resid(lm(v ~ . - x - y - sampled, points))
model <- gstat::fit.variogram(gstat::variogram(rest ~ 1, ~ x + y, points), gstat::vgm("Exp"))
cat(system.time(gstat::krige(rest ~ 1, ~ x + y, points, cells, model, beta = 0, nmax = 40,
                             nsim = 200, debug.level = 0))[["user.self"]])
"""


def thin(folder: Path, to: Path) -> None:
    """Keeps every k-th cell along both axes."""
    paths = sorted(folder.glob("*.tif"))
    step = max(np.sqrt(np.count_nonzero(~np.isnan(sum(map(read, paths)))) / CELLS), 1)
    to.mkdir()
    for path in paths:
        raster = gdal.Open(str(path))
        width, height = int(raster.RasterXSize / step), int(raster.RasterYSize / step)
        gdal.Translate(str(to / path.name), raster, width=width, height=height)


def positive(layer: Values, valid: Cells) -> Values:
    """The layer on a scale that starts well above 0, as a property in a ratio does."""
    return np.asarray((layer - layer[valid].min()) / layer[valid].std() + 2)


def score_shares(area: Area, a: Values, b: Values, cells: Cells) -> list[list[float]]:
    """For the layer and the ratio: the share's error, the regions held, and the whole held."""
    rows, columns = np.divmod(cells, area.width)
    west, width, _, north, _, height = area.transform
    points = [west + (columns + 0.5) * width, north + (rows + 0.5) * height, a[cells], b[cells]]
    header = "x,y,a,b"
    np.savetxt(
        area.work / "s.csv", np.column_stack(points), "%.9g", ",", header=header, comments=""
    )
    conditions, truths = [], {}
    for name, text, truth in (("layer", "a", a), ("ratio", "a / b", a / b)):
        # A threshold lies a little off the values, of which many may be equal.
        low, high = np.quantile(truth[area.valid], [0.2, 0.8]) * (1 + 1e-5)
        conditions += [f"{name}_low = {text} < {low}", f"{name}_high = {text} > {high}"]
        truths |= {f"{name}_low": truth < low, f"{name}_high": truth > high}
    words = [str(IPSM), "predict", *area.options, "--samples", "s.csv", "--target", "a,b"]
    words += ["--regions", "zones.tif", "--extremes", "keep", "--out", "maps", "--overwrite"]
    words += ["--threads", "1", *(f"--propagate={text}" for text in conditions)]
    subprocess.run(words, cwd=area.work, check=True, capture_output=True)
    scores = []
    for name in ("layer", "ratio"):
        errors, held, wholes = [], [], []
        for row in table(area.work / "maps/regions.csv"):
            if not row["map"].startswith(name) or not row["mean_lower"]:
                continue
            whole = not row["region"].isdigit()
            inside = (
                area.valid if whole else area.valid[area.zones[area.valid] == int(row["region"])]
            )
            share = truths[row["map"]][inside].mean()
            holds = float(row["mean_lower"]) - 1e-9 <= share <= float(row["mean_upper"]) + 1e-9
            (wholes if whole else held).append(holds)
            errors += [abs(float(row["mean"]) - share)] * whole
        scores.append([float(np.mean(part)) for part in (errors, held, wholes)])
    return scores


def shares(data: Path, draws: int, layouts: list[str]) -> None:
    for name, (hidden, options) in AREAS.items():
        with tempfile.TemporaryDirectory() as work:
            folder = Path(work) / "covariates"
            thin(data / name / "covariates", folder)
            area = Area(folder, hidden, [*options, "--exclude", PARTNERS[name]], Path(work))
            a = positive(area.truth, area.valid)
            b = positive(read(folder / f"{PARTNERS[name]}.tif"), area.valid)
            correlation = np.corrcoef(a[area.valid], b[area.valid])[0, 1]
            print(f"{name}: the layers correlate by {correlation:.2f}")
            for layout in layouts:
                seeds = [np.random.default_rng(seed) for seed in range(draws)]
                samples = [
                    area.draw(rng, SAMPLES) if layout == "random" else area.draw_clusters(rng)
                    for rng in seeds
                ]
                means = np.mean([score_shares(area, a, b, cells) for cells in samples], axis=0)
                for case, (error, regions, whole) in zip(("layer", "ratio"), means, strict=True):
                    print(f"  {layout:10}{case:6} share off by {error:.4f}, ", end="")
                    print(f"regions held {regions:.3f}, whole {whole:.2f}", flush=True)


def score_brier(folder: Path, target: str, folds: str, work: Path) -> list[float]:
    """Those of ipsm and of a forest with the same covariates and the coordinates."""
    meta, points = json.loads((folder / "meta.json").read_text()), table(folder / "points.csv")
    values = np.array([row[target] for row in points], float)
    quartile, classes = np.quantile(values, 0.75), ",".join(meta["categorical"])
    words = [str(IPSM), "validate", "--samples", str(folder / "points.csv"), "--target", target]
    words += ["--columns", ",".join(meta["covariates"]), "--fold-column", folds, "--threads", "1"]
    words += ["--propagate", f'high = column("{target}") > {quartile}', "--out", str(work)]
    words += ["--overwrite", *(["--categorical", classes] if classes else [])]
    subprocess.run(words, check=True, capture_output=True)
    ours = json.loads((work / "report.json").read_text())["conditions"][0]["brier"]
    names = [*meta["covariates"], *(axis for axis in "xy" if axis in points[0])]
    lines = [["high", "fold", *(f"c{k}" for k in range(len(names)))]]
    for row, value in zip(points, values, strict=True):
        lines.append([str(int(value > quartile)), row[folds], *(row[name] for name in names)])
    (work / "forest.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    factors = ",".join(f"c{names.index(name)}" for name in meta["categorical"]) or "fold"
    forest = ["Rscript", "-e", FOREST, str(work / "forest.csv"), factors]
    return [ours, float(subprocess.run(forest, check=True, capture_output=True).stdout)]


def brier(data: Path, schemes: list[str]) -> None:
    groups: dict[str, list[list[float]]] = {}
    for task in table(data / "soils/scores.csv"):
        if task["kind"] == "classes" or task["folds"] not in schemes:
            continue
        with tempfile.TemporaryDirectory() as work:
            scores = score_brier(
                data / "soils" / task["set"], task["target"], task["folds"], Path(work)
            )
        groups.setdefault(task["folds"], []).append(scores)
        print(f"{task['set']:14}{task['target']:19}{task['folds']:9}", end="")
        print(f"ipsm {scores[0]:.4f} forest {scores[1]:.4f}", flush=True)
    for folds, rows in groups.items():
        ours, forest = np.transpose(rows)
        print(f"{folds}: ipsm {ours.mean():.4f}, forest {forest.mean():.4f}, ", end="")
        print(f"better in {np.sum(ours < forest)} of {len(rows)}")


def beside_gstat(data: Path) -> None:
    """User CPU time for 200 realisations of the whole Hunter Valley grid."""
    folder, (hidden, options) = data / "hunter/covariates", AREAS["hunter"]
    with tempfile.TemporaryDirectory() as work:
        area = Area(folder, hidden, options, Path(work))
        cells = area.draw(np.random.default_rng(0), SAMPLES)
        more = ["--propagate", f"high = v > {np.nanquantile(area.truth, 0.8)}", "--threads", "1"]
        area.run("predict", area.truth, cells, *more, "--out", "maps")
        ours = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        others = [read(path) for path in sorted(folder.glob("*.tif")) if path.stem != hidden]
        every = np.arange(area.truth.size)
        columns = [*np.divmod(every, area.width), np.isin(every, cells), area.truth, *others]
        header = "y,x,sampled,v," + ",".join(f"c{k}" for k in range(len(others)))
        rows = np.column_stack(columns)[area.valid]
        np.savetxt(area.work / "cells.csv", rows, "%.9g", ",", header=header, comments="")
        done = subprocess.run(["Rscript", "-e", GSTAT], cwd=work, check=True, capture_output=True)
        print(f"{area.valid.size} cells: ipsm {ours:.1f} s, gstat {float(done.stdout):.1f} s")


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in ("shares", "brier", "gstat"):
        sys.exit(__doc__)
    gdal.UseExceptions()
    data = Path(sys.argv[2]).resolve()
    if sys.argv[1] == "brier":
        brier(data, sys.argv[3:] or ["random", "spatial"])
    elif sys.argv[1] == "gstat":
        beside_gstat(data)
    else:
        draws = int(sys.argv[3]) if len(sys.argv) > 3 else 20
        shares(data, draws, sys.argv[4:] or ["random", "clustered"])


if __name__ == "__main__":
    main()
