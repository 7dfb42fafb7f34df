#!/usr/bin/env python3
"""Makes a map with a 90% interval by boosted trees, which is the fastest usual way to such a map.

usage: bench/boosted.py SAMPLES.csv TARGET OUT_DIR RASTER...

It writes TARGET.tif, TARGET_lower.tif and TARGET_upper.tif, as `ipsm predict` does. One XGBoost
model gives the mean, and another the two limits. Both see the layers as quantities, and the cell's
row and column. The rasters must have one band each, on one grid, and fit into memory together.
It needs xgboost and rasterio.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import rasterio
import xgboost
from numpy.typing import NDArray

Cells = NDArray[np.float32]
Indices = NDArray[np.intp]

TREES = 100
SETTINGS = {"learning_rate": 0.1, "max_depth": 5}
LIMITS = {"objective": "reg:quantileerror", "quantile_alpha": [0.05, 0.95]}
# A batch of this many cells stays in the processor's cache while it is turned into rows.
BATCH = 8192


def read_layer(path: str) -> Cells:
    with rasterio.open(path) as layer:
        return layer.read(1, out_dtype="float32").reshape(-1)


def feature_rows(layers: list[Cells], width: int, cells: Indices) -> Cells:
    columns = np.empty((len(layers) + 2, len(cells)), np.float32)
    for column, layer in zip(columns, layers, strict=False):
        column[:] = layer[cells]
    columns[-2], columns[-1] = cells // width, cells % width
    return np.ascontiguousarray(columns.T)


def main() -> None:
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    samples_path, target, out, *paths = sys.argv[1:]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as readers:
        layers = list(readers.map(read_layer, paths))
    with rasterio.open(paths[0]) as grid:
        profile, width, shape = grid.profile, grid.width, grid.shape
        # The first layer outlines the mapping area.
        area = np.flatnonzero(grid.read_masks(1))

    samples = np.genfromtxt(samples_path, delimiter=",", names=True)
    places = rasterio.transform.rowcol(profile["transform"], samples["x"], samples["y"])
    sites = feature_rows(layers, width, np.ravel_multi_index(places, shape))
    training = xgboost.QuantileDMatrix(sites, label=samples[target])
    mean_model = xgboost.train(SETTINGS, training, TREES)
    limits_model = xgboost.train(SETTINGS | LIMITS, training, TREES)

    estimate, lower, upper = np.full((3, layers[0].size), np.nan, np.float32)
    for start in range(0, len(area), BATCH):
        cells = area[start : start + BATCH]
        rows = feature_rows(layers, width, cells)
        estimate[cells] = mean_model.inplace_predict(rows)
        lower[cells], upper[cells] = limits_model.inplace_predict(rows).T

    Path(out).mkdir(exist_ok=True)
    profile.update(dtype="float32", nodata=np.nan, compress="deflate", predictor=3, zlevel=1)
    for suffix, values in {"": estimate, "_lower": lower, "_upper": upper}.items():
        with rasterio.open(Path(out, f"{target}{suffix}.tif"), "w", **profile) as file:
            file.write(values.reshape(shape), 1)


if __name__ == "__main__":
    main()
