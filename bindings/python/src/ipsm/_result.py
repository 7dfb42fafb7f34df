"""What a command gives back."""

import html
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipsm import _plots, _rasters, _tables, _xarray


class Result:
    """The report, maps and tables of one command. Maps are read when they are asked for.

    `result["clay"]` is a map of the same kind as the covariates: an xarray DataArray, an open
    rasterio dataset, or else a NumPy array. A result also serves as the path of its output, as in
    `model=ipsm.tune(...)`.

    Attributes
    ----------
    report : dict
        all findings, as in report.json
    text : str
        what a script, an expression or `explain` printed
    out : Path or None
        the output folder or file. If `out` was not given, it is removed with the result.
    maps : dict
        the path of each map, by name
    """

    def __init__(self, command: str, report: Any, text: str, out: str | None) -> None:
        self.command, self.report, self.text = command, report, text
        self.out = Path(out).absolute() if out else None
        self.maps = self._files(".tif")
        self._tables = self._files(".csv") | self._files(".gpkg")
        # A folder may also hold the maps of other runs, so the report's list counts.
        if command in ("predict", "change", "batch", "merge"):
            self.maps = {
                "/".join(filter(None, (product.get("section"), entry["name"]))): Path(
                    entry["path"]
                ).absolute()
                for product in report.get("products", [report])
                for entry in product.get("maps", [])
                if "path" in entry
            }
        self._temporary: object = None
        self._raster_kind: str | None = None
        self._axes: list[_xarray.Axes] = []
        self._south_up = False  # the rows of its arrays ran from south to north
        self._names: set[str] = set()  # the columns of its tables that hold names
        self._classes: set[str] = set()
        self._points: Any = None  # the table that was predicted
        self._points_in_file = False
        self._sample_index: Any = None
        self._first_line = 2  # of those samples
        self._crs: str | None = None  # that of x and y, if tables should have a geometry

    def _files(self, ending: str) -> dict[str, Path]:
        if not self.out or not self.out.exists():
            return {}
        files = sorted(self.out.iterdir()) if self.out.is_dir() else [self.out]
        return {file.stem: file for file in files if file.suffix.lower().startswith(ending)}

    def _find(self, files: dict[str, Path], name: str | None, what: str) -> tuple[str, Path]:
        if name is None and files:
            name = self.command if self.command in files else next(iter(files))
        if name is None or name not in files:
            wanted = what if name is None else f"{what} {name!r}"
            raise KeyError(f"this result has no {wanted}; it has {list(files) or 'none'}")
        return name, files[name]

    def __getitem__(self, name: str) -> Any:
        if self._raster_kind == "xarray":
            return self.to_xarray(name)
        return self.to_rasterio(name) if self._raster_kind == "rasterio" else self.to_numpy(name)

    def __iter__(self) -> Any:
        return iter(self.maps)

    def to_raster(self, name: str | None = None) -> _rasters.Raster:
        """A map, or the first, with its transform and CRS."""
        raster = _rasters.read(self._find(self.maps, name, "map")[1])
        left, across, _, top, _, down = raster.transform
        if self._south_up and down < 0:
            transform = (left, across, 0, top + down * len(raster.cells), 0, -down)
            return _rasters.Raster(raster.cells[::-1], transform, raster.crs)
        return raster

    def to_numpy(self, name: str | None = None) -> NDArray[np.floating[Any]]:
        """A map, or the first, with NaN where it has no value."""
        return np.asarray(self.to_raster(name))

    def to_xarray(self, name: str | None = None) -> Any:
        """A map as a DataArray, or all maps as a Dataset."""
        import xarray

        if name is None:
            return xarray.Dataset({each: self.to_xarray(each) for each in self.maps})
        return _xarray.as_xarray(self.to_raster(name), name, self._axes)

    def to_rasterio(self, name: str | None = None) -> Any:
        """A map, or the first, as an open dataset."""
        import rasterio

        dataset = rasterio.open(self._find(self.maps, name, "map")[1])
        dataset._ipsm_files = self._temporary  # they must last as long as the dataset
        return dataset

    def to_pandas(self, name: str | None = None) -> Any:
        """A table by its file's stem, or the main one. It has a geometry if the inputs had one."""
        import pandas

        name, path = self._find(self._tables, name, "table")
        if path.suffix.lower() == ".gpkg":
            import geopandas

            return geopandas.read_file(path)
        names = self._names
        if self._points_in_file:
            # The types of a file's own columns are not known, so only plain numbers become numbers.
            texts = pandas.read_csv(path, dtype=str, keep_default_na=False)
            names = {title for title in texts if _tables.would_change(texts[title])}
        table = _tables.read(path, names, self._classes)
        if self._points is not None and name == "points":
            points = self._points
            if hasattr(points, "to_frame"):
                points = points.to_frame("geometry")
            return _tables.beside(
                points if hasattr(points, "iloc") else pandas.DataFrame(points), table
            )
        if self._sample_index is not None:
            table.index = self._sample_index[table["line"] - self._first_line]
        if self._crs and {"x", "y"} <= set(table):
            import geopandas

            return table.set_geometry(geopandas.points_from_xy(table.x, table.y, crs=self._crs))
        return table

    @property
    def realisations(self) -> dict[str, Path]:
        """The files of `save_realisations`, by target. Each has a band for each realisation."""
        files = self.report.get("realisations", {}).get("files", [])
        return {entry["target"]: Path(entry["path"]).absolute() for entry in files}

    @property
    def table(self) -> Any:
        """The main table, as a DataFrame or a GeoDataFrame."""
        return self.to_pandas()

    def plot(self, *names: str) -> Any:
        """Draws the named maps or the first six, or else the table. Gives a list of Axes."""
        if self.maps:
            labels = {entry["name"]: entry.get("classes") for entry in self.report.get("maps", [])}
            shown = names or list(self.maps)[:6]
            return _plots.maps(shown, self.to_raster, labels)
        if self.command == "validate":
            return _plots.validation(self.table)
        if self._tables and {"x", "y"} <= set(table := self.table):
            return _plots.sites(table)
        raise ValueError(f"this result of {self.command} has nothing to draw")

    def __float__(self) -> float:
        """The number that `calc` gave."""
        value = self.report["value"]
        return math.nan if value is None else float(value)

    def __fspath__(self) -> str:
        if not self.out:
            raise TypeError(f"this result of {self.command} has no file")
        return str(self.out)

    def __repr__(self) -> str:
        parts = {"maps": self.maps, "tables": self._tables, "report": self.report}
        listed = [f"  {title}: {', '.join(names)}" for title, names in parts.items() if names]
        return "\n".join([f"<ipsm.Result of {self.command}>", *listed, *self.text.splitlines()])

    def _repr_html_(self) -> str:
        if self.out and (page := self.out / "report.html").is_file():
            # A frame keeps the report's styles apart from the notebook's.
            source = html.escape(page.read_text(encoding="utf-8"))
            return f'<iframe sandbox srcdoc="{source}" width="100%" height="700"></iframe>'
        report = html.escape(json.dumps(self.report, indent=2, ensure_ascii=False))
        return (
            f"<pre>{html.escape(repr(self))}</pre>"
            f"<details><summary>Report</summary><pre>{report}</pre></details>"
        )
