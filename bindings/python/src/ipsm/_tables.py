"""Tables, on their way to the library and back."""

import os
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ipsm._job import Job
from ipsm._library import Column, encode, library, text_array

# Points are handed over with their numbers in a last column, by which the results find their rows.
ROW = "ipsm_row"
# The columns of ipsm's own tables that hold names. All others hold numbers or classes.
NAME_COLUMNS = {"target", "method", "region", "map", "units", "total_units"}
NAME_COLUMNS |= {"stratum", "main_stratum"}
CLASS_COLUMNS = {"fold", "class"}


def is_missing(value: Any) -> bool:
    """None, NaN, and pandas' NA and NaT."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def plain_values(values: Any) -> Any:
    """An array of doubles, or a list of texts."""
    missing = values.isna().to_numpy() if hasattr(values, "isna") else np.ma.getmaskarray(values)
    cells = np.asarray(values)
    if cells.dtype.kind in "bf":
        return np.where(missing, np.nan, cells.astype(np.float64))
    # Whole numbers go as text too, since a long identifier does not fit a double.
    cells = cells.astype(str) if cells.dtype.kind == "S" else cells
    pairs = zip(cells, missing, strict=True)
    return [None if gap or is_missing(cell) else str(cell) for cell, gap in pairs]


def columns_of(table: Any) -> list[tuple[str, Any]]:
    """A named index counts as columns."""
    if isinstance(table, np.ndarray):
        return [(title, table[title]) for title in table.dtype.names or ()]
    if hasattr(table, "iloc") and any(table.index.names):
        table = table.reset_index(drop=any(title in table for title in table.index.names))
    return [(str(title), values) for title, values in table.items()]


def lend(job: Job, table: Any, name: str, numbered: bool) -> str:
    columns = [(title, plain_values(values)) for title, values in columns_of(table)]
    lengths = {len(values) for _, values in columns}
    if len(lengths) != 1:
        raise ValueError(f"{name} must have columns, all of one length")
    rows = lengths.pop()
    if numbered:
        columns.append((ROW, np.arange(float(rows))))
    array = (Column * len(columns))(
        *(
            Column(encode(title), None, text_array(values))
            if isinstance(values, list)
            else Column(encode(title), values.ctypes.data, None)
            for title, values in columns
        )
    )
    return job.path_from(library.ipsm_job_table, encode(name), array, len(columns), rows)


def lend_features(job: Job, frame: Any, name: str, numbered: bool, wanted: Collection[str]) -> str:
    """A GeoPackage keeps the CRS, the order and the features without a geometry."""
    import geopandas
    import pandas

    listed = columns_of(frame) if frame.ndim == 2 else []
    # Its fields differ by more than case, so of `clay` and `Clay` it gets the one that is wanted.
    spelt = {title.lower(): title for title, _ in reversed(listed)}
    spelt |= {title.lower(): title for title, _ in listed if title in wanted}
    fields = {}
    for title, values in listed:
        if spelt[title.lower()] == title and values.dtype.name != "geometry":
            whole = values.dtype.kind in "iu" and not values.hasnans
            fields[title] = np.asarray(values, np.int64) if whole else plain_values(values)
    if numbered:
        fields[ROW] = np.arange(len(frame))
    fields["ipsm_geometry"] = frame.geometry.where(~frame.geometry.is_empty).values
    path = os.path.join(job.path_from(library.ipsm_job_scratch), f"{name}.gpkg")
    job.names[path] = name
    copy = geopandas.GeoDataFrame(pandas.DataFrame(fields), geometry="ipsm_geometry", crs=frame.crs)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        # The library's GDAL may be older than that of GeoPandas.
        options = {"FID": "ipsm_fid", "GEOMETRY_NAME": "ipsm_geometry", "SPATIAL_INDEX": "NO"}
        copy.to_file(path, driver="GPKG", index=False, VERSION="1.2", **options)
    return path


def read(path: Path, names: Collection[str], classes: Collection[str]) -> Any:
    """`names` stay text. `classes` become numbers only if all are codes, which loses nothing."""
    import pandas

    table = pandas.read_csv(
        path,
        dtype=dict.fromkeys({*names, *classes}, str),
        keep_default_na=False,  # "NA" may be a region or a class
        na_values=[""],
    )
    for title in {*names, *classes} & set(table):
        # An apostrophe keeps a spreadsheet from running text as a formula.
        table[title] = table[title].str.replace(r"^'(?=\s*[-=+@])", "", regex=True)
        if title not in names and table[title].dropna().str.fullmatch(r"0|-?[1-9]\d{0,14}").all():
            table[title] = pandas.to_numeric(table[title])
    return table


def would_change(texts: Any) -> bool:
    """Whether a column has zeros in front, or entries that would be one as numbers."""
    import pandas

    texts = texts[texts != ""].drop_duplicates()
    numbers = pandas.to_numeric(texts, errors="coerce")
    return bool(numbers.duplicated().any() or texts.str.match(r"0\d").any())


def beside(points: Any, table: Any) -> Any:
    """The caller's own points, with the results that follow their numbers in the table."""
    results = table.set_index(ROW).iloc[:, table.columns.get_loc(ROW) :]
    results = results.reindex(range(len(points))).set_axis(points.index)
    points = points.copy()
    for title in results:
        points[title] = results[title].array
    return points
