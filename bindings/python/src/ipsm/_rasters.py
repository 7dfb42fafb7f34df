"""Rasters in memory, on their way to the library and back."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipsm._job import Job
from ipsm._library import Grid, decode, encode, library
from ipsm._options import crs_text

GDAL_TYPES = {
    "uint8": "Byte",
    "int16": "Int16",
    "uint16": "UInt16",
    "int32": "Int32",
    "uint32": "UInt32",
    "float32": "Float32",
    "float64": "Float64",
}


@dataclass(frozen=True, eq=False)
class Raster:
    """NumPy arrays with their place on the ground.

    Parameters
    ----------
    cells
        one layer as (rows, columns), several as (layers, rows, columns), or a dict of layers by
        name. NaN and masked cells have no value.
    transform
        an `Affine` of rasterio, or GDAL's six numbers: (west, width, 0, north, 0, -height)
    crs
        an EPSG code, WKT, or a CRS of rasterio or pyproj
    nodata
        one more value that stands for none
    """

    cells: Any = field(repr=False)
    transform: Any
    crs: Any = None
    nodata: float | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.cells, dtype) if copy else np.asarray(self.cells, dtype)


Layers = Iterator[tuple[str, Raster]]


def band_names(stem: str, descriptions: Any, count: int) -> list[str]:
    """The names that the layers would have in a file."""
    if count == 1:
        return [stem]
    if isinstance(descriptions, str) or descriptions is None or len(descriptions) != count:
        descriptions = [None] * count
    return [str(text or f"{stem}_{band}") for band, text in enumerate(descriptions, 1)]


def unscaled(raster: Raster, scale: float, offset: float) -> Raster:
    if (scale, offset) == (1, 0):
        return raster
    stored = np.ma.getdata(raster.cells)
    cells = np.multiply(stored, scale, dtype=np.float64, order="C")
    cells += offset
    cells[np.ma.getmask(raster.cells) | (stored == raster.nodata)] = np.nan
    return Raster(cells, raster.transform, raster.crs)


def numpy_layers(raster: Raster, name: str) -> Layers:
    if isinstance(raster.cells, Mapping):
        layers = list(raster.cells.items())
    else:
        cells = np.asanyarray(raster.cells)
        bands = cells if cells.ndim == 3 else [cells]
        layers = list(zip(band_names(name, None, len(bands)), bands, strict=True))
    for each, layer in layers:
        yield str(each), Raster(layer, raster.transform, raster.crs, raster.nodata)


def rasterio_layers(dataset: Any, name: str) -> Layers:
    for k, each in enumerate(band_names(name, dataset.descriptions, dataset.count)):
        masked = any(
            flag.name not in ("all_valid", "nodata") for flag in dataset.mask_flag_enums[k]
        )
        cells = dataset.read(k + 1, masked=masked)
        raster = Raster(cells, dataset.transform, dataset.crs or None, dataset.nodatavals[k])
        yield each, unscaled(raster, dataset.scales[k], dataset.offsets[k])


def xarray_layers(array: Any, name: str) -> Layers:
    import rioxarray  # noqa: F401 (it adds `rio` to xarray's objects)

    rio = array.rio
    # The stored transform is exact, but stale once the array has been thinned or flipped.
    stored, present = rio.transform(), rio.transform(recalc=True)
    transform = stored if np.allclose(stored[:6], present[:6], 1e-9, 0) else present
    if array.ndim > 3:
        raise ValueError(f"{name} has the dimensions {array.dims}; keep y, x and at most one more")
    cells = array.transpose(..., rio.y_dim, rio.x_dim).values
    bands = cells if array.ndim == 3 else [cells]
    labels = array.attrs.get("long_name")
    for dimension in set(array.dims) - {rio.y_dim, rio.x_dim}:
        if array[dimension].dtype.kind in "UO":
            labels = array[dimension].values
    scales = array.attrs.get("scales") or [array.attrs.get("scale_factor", 1)] * len(bands)
    offsets = array.attrs.get("offsets") or [array.attrs.get("add_offset", 0)] * len(bands)
    for k, each in enumerate(band_names(name, labels, len(bands))):
        raster = Raster(bands[k], transform, rio.crs or None, rio.nodata)
        yield each, unscaled(raster, scales[k], offsets[k])


def plain_cells(cells: NDArray[Any]) -> NDArray[Any]:
    """Cells as GDAL reads them: row by row, in one of its types. They are copied once at most."""
    if np.ma.is_masked(cells):
        filled = np.array(cells, np.result_type(cells.dtype, np.float32).name, order="C")
        np.copyto(filled, np.nan, where=np.ma.getmaskarray(cells))
        return filled
    if cells.dtype.name in GDAL_TYPES:
        return np.ascontiguousarray(cells, cells.dtype.name)
    if cells.dtype == bool:
        return np.ascontiguousarray(cells).view(np.uint8)
    return np.ascontiguousarray(cells, np.float32 if cells.itemsize <= 2 else np.float64)


def lend(job: Job, name: str, layer: Raster) -> str:
    """Gives a path under which the job finds one layer."""
    cells = np.asanyarray(layer.cells)
    if cells.ndim != 2 or cells.dtype.kind not in "biuf":
        raise ValueError(
            f"the layer {name} must be rows and columns of numbers, "
            f"but has the shape {cells.shape} and the type {cells.dtype}"
        )
    transform = layer.transform
    transform = transform.to_gdal() if hasattr(transform, "to_gdal") else tuple(transform)
    if len(transform) != 6 or transform[1] == 0:
        raise ValueError(
            f"the transform of {name} must be an Affine, or GDAL's six numbers: "
            "(west, width, 0, north, 0, -height)"
        )
    cells = plain_cells(cells)
    job.arrays.append(cells)
    crs = None if layer.crs is None else encode(crs_text(layer.crs))
    return job.path_from(
        library.ipsm_job_raster,
        encode(name),
        Grid(cells.shape[1], cells.shape[0], transform, crs),
        encode(GDAL_TYPES[cells.dtype.name]),
        cells.ctypes.data,
        math.nan if layer.nodata is None else layer.nodata,
    )


def read(path: str | os.PathLike[str], with_cells: bool = True) -> Raster:
    """The first layer of a file, as float32 with NaN for nodata."""
    with Job("stats") as job:
        grid, cells = Grid(), None
        job.call(library.ipsm_job_read, os.fsencode(path), grid, None)
        if with_cells:
            cells = np.empty((grid.height, grid.width), np.float32)
            job.call(library.ipsm_job_read, os.fsencode(path), grid, cells.ctypes.data)
        return Raster(cells, tuple(grid.transform), decode(grid.crs) if grid.crs else None)


def as_xarray(raster: Raster, name: str) -> Any:
    import xarray
    from affine import Affine
    from rioxarray.rioxarray import affine_to_coords

    transform = Affine.from_gdal(*raster.transform)
    height, width = raster.cells.shape
    coords = affine_to_coords(transform, width, height)
    coords = {axis: (("y", "x"), at) if at.ndim == 2 else at for axis, at in coords.items()}
    array = xarray.DataArray(raster.cells, coords, ("y", "x"), name)
    # Without `inplace`, each of these would copy the cells.
    array.rio.write_transform(transform, inplace=True)
    array.rio.write_nodata(np.nan, inplace=True)
    if raster.crs:
        array.rio.write_crs(raster.crs, inplace=True)
    return array
