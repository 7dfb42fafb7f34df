"""Turns Python's values into the texts that options take. The library checks them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from ipsm._job import Job
from ipsm._library import OPTIONS


class CRS(Protocol):
    """A CRS of rasterio or pyproj."""

    def to_wkt(self) -> str: ...


Text: TypeAlias = str | float | CRS | Iterable[str | float]
Items: TypeAlias = str | float | Iterable[Any] | Mapping[str, Any]


def option_name(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


def is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str) and not is_crs(value)


def is_crs(value: Any) -> bool:
    return hasattr(value, "to_wkt")


def as_text(value: Any, separator: str = ",") -> str:
    if is_crs(value):
        return str(value.to_wkt())
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if is_several(value):
        return separator.join("" if part is None else str(part) for part in value)
    return str(value)


def crs_text(crs: Any) -> str:
    return f"EPSG:{crs}" if isinstance(crs, int) else as_text(crs)


def items(option: dict[str, Any], value: Any) -> list[str]:
    """The values of an option that takes several."""
    form = option["value"]
    separator = ":" if ":" in form else ","
    if isinstance(value, Mapping):
        return [f"{name}={as_text(each, separator)}" for name, each in value.items()]
    parts = list(value) if is_several(value) else [value]
    # Parts may also make up one value, as in bounds=(0, 100).
    has_parts = option["kind"] == "repeated" and separator in form
    if has_parts and not any(is_several(part) or separator in str(part) for part in parts):
        parts = [parts] if parts else []
    return [as_text(part, separator) for part in parts]


def quoted(item: str) -> str:
    return '"' + item.replace("\\", "\\\\").replace('"', '\\"') + '"'


def set_option(job: Job, name: str, value: Any) -> None:
    option = OPTIONS[job.command][name]
    if value is None or value is False:
        return
    if value is True and not option["value"]:
        job.set(name, None)
    elif option["kind"] in ("list", "repeated"):
        # One string is split at its commas, as on the command line. The items of a list are not.
        quote = option["kind"] == "list" and is_several(value)
        for item in items(option, value):
            job.set(name, quoted(item) if quote else item)
    elif option["value"] == "CRS":
        job.set(name, crs_text(value))
    else:
        job.set(name, as_text(value, "x" if option["kind"] == "shape" else ","))
