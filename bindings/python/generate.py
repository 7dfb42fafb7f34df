"""Writes ipsm/_commands.py from the library's own list of commands and options.

It is real source, so that editors and type checkers see every keyword.
"""

import ctypes
import json
import keyword
import re
import textwrap
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

HEADER = '''"""A function for each command. Generated from libipsm when the package was built."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal

from ipsm._inputs import Data
from ipsm._options import Items, Text
from ipsm._result import Result
from ipsm._run import run_command
'''
TYPES = {
    "flag": "bool",
    "path": "Data",
    "list": "Items",
    "repeated": "Items",
    "number": "float",
    "integer": "int",
    "size": "int | str",
    "shape": "int | str | tuple[int, int]",
}
RASTERS = "paths, rasterio datasets, xarray objects or ipsm.Raster; alone, in a list or by name"

# An estimator sets some options of `fit` itself, and has its own defaults for others.
SET_BY_ESTIMATORS = {"columns", "target", "classes", "probabilities"}
ESTIMATOR_DEFAULTS = {"method": "kriging", "interval": 0.9}


class Parameter:
    def __init__(self, name: str, annotation: str, about: str, default: str | None = None) -> None:
        self.name, self.annotation, self.about, self.default = name, annotation, about, default

    def __str__(self) -> str:
        return f"{self.name}: {self.annotation}" + (f" = {self.default}" if self.default else "")


def python_name(option: str) -> str:
    return option.replace("-", "_") + "_" * keyword.iskeyword(option)


def in_python_words(text: str) -> str:
    text = re.sub(r"--([a-z][a-z-]*)", lambda found: f"`{python_name(found[1])}`", text)
    return re.sub(r"`ipsm (\w+)`", r"`ipsm.\1`", text)


def keyword_parameter(option: Entry) -> Parameter:
    name, kind = python_name(option["name"]), option["kind"]
    about = in_python_words(option["help"])
    if kind == "flag":
        return Parameter(name, "bool", about, "False")
    annotation = "str | PathLike[str]" if name in ("out", "report") else TYPES.get(kind, "Text")
    if "choices" in option:
        choices = [int(choice) if choice.isdigit() else choice for choice in option["choices"]]
        annotation = f"Literal{choices}"
        annotation += f" | Sequence[{annotation}]" if kind == "list" else ""
        annotation += "" if option["value"] else " | bool"
    elif kind in ("text", "list", "repeated"):
        about += f" [{option['value']}]"
    return Parameter(name, f"{annotation} | None", about, "None")


def positional_parameters(usage: str) -> list[Parameter]:
    """Reads a usage line such as "SCRIPT.ma [NAME=VALUE...]"."""
    first = re.match(r"[\['\"]*([A-Z]+)(\.\.\.)?", usage)
    if not first:
        return []
    name = first[1].lower() + ("s" if first[2] else "")
    if name == "covariates":
        return [Parameter(name, "Data | None", RASTERS, "None")]
    if name == "expression":
        found = [Parameter(name, "str", "in the script language")]
    else:
        found = [Parameter(name, "Data", RASTERS if name.startswith("raster") else "a path")]
    if "[NAME=" in usage:
        about = "the raster, number or text that each name stands for"
        found.append(Parameter("values", "Mapping[str, Any] | None", about, "None"))
    return found


def parameter_section(parameters: list[Parameter]) -> str:
    entries = (
        f"{each.name} : {each.annotation.removesuffix(' | None')}\n"
        + textwrap.fill(each.about, 88, initial_indent="    ", subsequent_indent="    ")
        for each in parameters
    )
    return "Parameters\n----------\n" + "\n".join(entries)


def function(command: Entry) -> str:
    positional = positional_parameters(command["arguments"])
    keywords = [keyword_parameter(option) for option in command["options"]]
    quiet = Parameter("quiet", "bool", "show no progress; warnings remain", "False")
    summary = command["summary"]
    manual = "\n\n".join(
        [
            f"{summary[0].upper()}{summary[1:]}.",
            in_python_words(command["description"]),
            parameter_section([*positional, *keywords, quiet]),
            "Returns\n-------\nResult\n    the report, and any maps and tables",
        ]
    )
    signature = "".join(f"\n    {each}," for each in [*positional, "*", *keywords, quiet])
    arguments = ", ".join(f"{each.name!r}: {each.name}" for each in positional)
    options = "".join(f"\n        {each.name!r}: {each.name}," for each in keywords)
    return (
        f"def {python_name(command['name'])}({signature}\n) -> Result:\n    {manual!r}\n"
        f"    options: dict[str, Any] = {{{options}\n    }}\n"
        f"    return run_command({command['name']!r}, {{{arguments}}}, options, quiet)\n"
    )


def estimator_settings(name: str, fit: Entry, left_out: set[str]) -> str:
    """A base class, since scikit-learn reads the parameters from the constructor's signature."""
    about = "the two columns of X that hold x and y, in place of `coords`"
    parameters = [Parameter("coord_columns", "Sequence[str | int] | None", about, "None")]
    for option in fit["options"]:
        if option["name"] in left_out | SET_BY_ESTIMATORS:
            continue
        parameter = keyword_parameter(option)
        if parameter.name in ESTIMATOR_DEFAULTS:
            parameter.default = repr(ESTIMATOR_DEFAULTS[parameter.name])
            parameter.about = re.sub(r" \(default: .*\)", "", parameter.about)
        if parameter.name == "transform":  # scikit-learn would take the model for a transformer
            parameter.name = "target_transform"
        parameters.append(parameter)
    return (
        f"class {name}:\n    {parameter_section(parameters)!r}\n\n"
        f"    def __init__(self, *, {', '.join(map(str, parameters))}) -> None:\n"
        + "".join(f"        self.{each.name} = {each.name}\n" for each in parameters)
    )


def generate(library: Path) -> str:
    describe = ctypes.CDLL(str(library)).ipsm_commands
    describe.restype = ctypes.c_char_p
    commands = {command["name"]: command for command in json.loads(describe())}
    public = [command for command in commands.values() if command["summary"]]
    return "\n\n".join(
        [
            HEADER + f"\n__all__ = {[python_name(command['name']) for command in public]}\n",
            *map(function, public),
            estimator_settings("RegressorSettings", commands["fit"], set()),
            estimator_settings("ClassifierSettings", commands["fit"], {"interval", "transform"}),
        ]
    )
