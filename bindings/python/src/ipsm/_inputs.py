"""Gives the library a path for whatever the caller has: files, rasters or tables."""

import os
import sys
from collections.abc import Mapping, Sequence
from ctypes import c_char_p
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np

from ipsm import _rasters
from ipsm._job import Job
from ipsm._library import Column, encode, library
from ipsm._rasters import Raster


class Shaped(Protocol):
    """An array, a data frame or a rasterio dataset."""

    @property
    def shape(self) -> Any: ...


Data: TypeAlias = str | os.PathLike[str] | Raster | Shaped | Mapping[Any, Any] | Sequence["Data"]


def is_a(value: object, module: str, name: str) -> bool:
    """`isinstance` for optional packages. One that is not imported has made no object."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def path_text(path: Any) -> str:
    return os.path.expanduser(os.fsdecode(path))


def is_table(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None
    if isinstance(value, Mapping):
        return all(np.ndim(column) == 1 for column in value.values())
    return is_a(value, "pandas", "DataFrame")


def file_of(dataset: Any) -> str | None:
    """The file that holds just what a rasterio dataset shows.

    rasterio may have its own copy of GDAL, whose memory files and settings the library cannot see.
    """
    plain = is_a(dataset, "rasterio.io", "DatasetReader") and not dataset.options
    return str(dataset.name) if plain and os.path.isfile(dataset.name) else None


class Inputs:
    """The inputs of one job. It notes their kind, so that the results can be of the same."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.raster_kind: str | None = None
        self.has_geometry = False

    def rasters(self, value: Any, name: str, named: bool = False) -> list[str]:
        """`name` is for layers that have none, or, if `named`, in place of their own."""
        if is_path(value):
            path = path_text(value)
            if not named or Path(path).stem == name:
                return [path]
            raise ValueError(
                f"a file's layers keep their own names, so {path} cannot be named {name}; "
                "give it in a list, or open it with rasterio"
            )
        if is_a(value, "rasterio.io", "DatasetReaderBase"):
            self.raster_kind = self.raster_kind or "rasterio"
            file = file_of(value)
            if file and (not named or Path(file).stem == name):
                return [file]
            source = getattr(value, "src_dataset", value).name  # a warped dataset has another's
            stem = Path(source).stem if os.path.isfile(source) and not named else name
            layers = _rasters.rasterio_layers(value, stem)
        elif is_a(value, "xarray", "DataArray"):
            self.raster_kind = self.raster_kind or "xarray"
            own = value.name or Path(value.encoding.get("source", name)).stem
            layers = _rasters.xarray_layers(value, name if named else str(own))
        elif isinstance(value, Raster):
            layers = _rasters.numpy_layers(value, name)
        elif isinstance(value, np.ndarray):
            if self.job.command not in ("calc", "run", "patches") or value.ndim < 2:
                raise TypeError(
                    f"the array {name} has no place on the ground; "
                    "give it as ipsm.Raster(array, transform, crs)"
                )
            layers = _rasters.numpy_layers(Raster(value, (0, 1, 0, value.shape[-2], 0, -1)), name)
        elif isinstance(value, Mapping):
            # A Dataset may hold its CRS as a variable without dimensions.
            members = [(key, each) for key, each in value.items() if getattr(each, "ndim", 2)]
            return [path for key, each in members for path in self.rasters(each, str(key), True)]
        elif hasattr(value, "__iter__") and not is_table(value):
            listed = enumerate(value, 1)
            return [path for k, each in listed for path in self.rasters(each, f"{name}_{k}")]
        else:
            raise TypeError(f"{name} must be a path or a raster, not {type(value).__name__}")
        return [_rasters.lend(self.job, each, layer) for each, layer in layers]

    def one(self, value: Any, name: str) -> str:
        """The path of one file, table or layer."""
        if is_path(value):
            return path_text(value)
        if is_a(value, "geopandas", "GeoDataFrame") or is_a(value, "geopandas", "GeoSeries"):
            return self._features(value, name)
        if is_table(value):
            return self._table(value, name)
        if is_a(value, "rasterio.io", "DatasetReaderBase") and (file := file_of(value)):
            self.raster_kind = self.raster_kind or "rasterio"
            return file
        # The brackets keep its name apart from those of the covariates.
        paths = self.rasters(value, f"({name})", named=True)
        if len(paths) != 1:
            raise ValueError(f"{name} must be one layer, not {len(paths)}")
        return paths[0]

    def _features(self, frame: Any, name: str) -> str:
        self.has_geometry = True
        path = os.path.join(self.job.path_from(library.ipsm_job_scratch), f"{name}.fgb")
        # A spatial index would change the order of the rows.
        frame.to_file(path, driver="FlatGeobuf", SPATIAL_INDEX="NO")
        return path

    def _table(self, table: Any, name: str) -> str:
        if isinstance(table, np.ndarray):
            table = {title: table[title] for title in table.dtype.names or ()}
        elif is_a(table, "pandas", "DataFrame") and any(table.index.names):
            table = table.reset_index(drop=any(title in table for title in table.index.names))
        lengths = {len(values) for _, values in table.items()}
        if len(lengths) != 1:
            raise ValueError(f"{name} must have columns, all of one length")
        columns = [self._column(str(title), values) for title, values in table.items()]
        array = (Column * len(columns))(*columns)
        return self.job.path_from(
            library.ipsm_job_table, encode(name), array, len(columns), lengths.pop()
        )

    def _column(self, title: str, values: Any) -> Column:
        missing = (
            values.isna().to_numpy() if hasattr(values, "isna") else np.ma.getmaskarray(values)
        )
        cells = np.asarray(values)
        if cells.dtype.kind in "bf":
            numbers = np.where(missing, np.nan, cells.astype(np.float64))
            self.job.arrays.append(numbers)
            return Column(encode(title), numbers.ctypes.data, None)
        # Whole numbers go as text too, since a long identifier does not fit a double.
        texts = [
            None if gap or cell is None or cell != cell else encode(str(cell))
            for cell, gap in zip(
                cells.astype(str) if cells.dtype.kind == "S" else cells, missing, strict=True
            )
        ]
        return Column(encode(title), None, (c_char_p * len(texts))(*texts))
