"""The Processing parameter for each kind of option, and the way back to the option's texts."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingException,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)

from .values import Values

Source = QgsProcessing.SourceType

# The library knows only that these are paths or texts. Here they are picked from lists.
FEATURES = {"samples", "sites", "test", "at", "regions"}
AREAS = {"mask", "access", "strata"}  # polygons or a raster
FIELDS_OF = {"region-field": "regions", "columns": "samples"}


def parameter_name(option: str) -> str:
    return option.upper().replace("-", "_")


def title(option: str) -> str:
    return option.replace("-", " ").capitalize().replace("crs", "CRS")


def option_in_dialog(option: str) -> str:
    return f"\u201c{title(option)}\u201d"


def in_dialog_words(about: str) -> str:
    """For the help of an option."""
    return re.sub(r"(?<!\S)--([a-z][a-z-]*)", lambda found: option_in_dialog(found[1]), about)


def rasters(name: str, label: str, optional: bool) -> Any:
    return QgsProcessingParameterMultipleLayers(name, label, Source.TypeRaster, optional=optional)


def field_source(option: dict[str, Any]) -> str | None:
    """The option whose layer has the fields that this one chooses from."""
    is_column = (option["value"] or "").startswith("COL")
    return FIELDS_OF.get(option["name"], "samples" if is_column else None)


def define(option: dict[str, Any], required: Collection[str]) -> Any:
    name, kind = option["name"], option["kind"]
    about = re.sub(f"^the {name}: ", "", in_dialog_words(option["help"]))
    start = parameter_name(name), f"{title(name)}: {about}"
    optional, several = name not in required, kind == "list"
    if name == "regions":
        # Polygons only: QGIS 3.22 crashes when a list of fields depends on a raster.
        label, types = "Regions: polygons, for means and totals", [Source.TypeVectorPolygon]
        return QgsProcessingParameterFeatureSource(start[0], label, types, optional=True)
    if name in FEATURES:
        types = [Source.TypeVector]  # a table without a geometry has columns for x and y
        return QgsProcessingParameterFeatureSource(*start, types, optional=optional)
    if name in AREAS:
        types = [Source.TypeVectorPolygon, Source.TypeRaster]
        return QgsProcessingParameterMapLayer(*start, optional=optional, types=types)
    if name == "categorical":
        return rasters(*start, optional)
    if source := field_source(option):
        return QgsProcessingParameterField(
            *start, None, parameter_name(source), allowMultiple=several, optional=optional
        )
    if kind == "flag":
        return QgsProcessingParameterBoolean(*start, False)
    if "choices" in option:
        return QgsProcessingParameterEnum(
            *start, option["choices"], several, optional=optional, usesStaticStrings=True
        )
    if kind in ("number", "integer"):
        types = QgsProcessingParameterNumber.Type
        number = types.Integer if kind == "integer" else types.Double
        return QgsProcessingParameterNumber(
            *start, number, None, optional, option["lowest"], option["highest"]
        )
    if option["value"] == "CRS":
        return QgsProcessingParameterCrs(*start, optional=optional)
    if option["value"] == "RASTER":
        return QgsProcessingParameterRasterLayer(*start, optional=optional)
    if kind == "path":
        return QgsProcessingParameterFile(*start, optional=optional)
    label = start[1].replace("may be repeated", "one on each line")
    return QgsProcessingParameterString(
        start[0], f"{label} ({option['value']})", multiLine=kind == "repeated", optional=optional
    )


def second_forms(options: Collection[str]) -> list[Any]:
    """Parameters for what the lists of layers cannot express."""
    forms = []
    if "categorical" in options:
        label = "Categorical bands: the classes in rasters with several bands (NAME[,NAME...])"
        forms.append(QgsProcessingParameterString("CATEGORICAL_BANDS", label, optional=True))
    if "regions" in options:
        label = "Zones: a raster of regions, in place of polygons"
        forms.append(QgsProcessingParameterRasterLayer("ZONES", label, optional=True))
    return forms


def second_form_arguments(values: Values) -> list[str]:
    arguments = []
    if values.has("CATEGORICAL_BANDS"):
        arguments.append(f"--categorical={values.text('CATEGORICAL_BANDS')}")
    if values.has("ZONES"):
        if values.has("REGIONS"):
            raise QgsProcessingException("Give either Regions or Zones, not both.")
        arguments.append(f"--regions={values.layer('ZONES')}")
    return arguments


def quoted(item: str) -> str:
    """One item of a list, even if it holds a comma."""
    escaped = item.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"' if re.search(r'[,"]|^\s|\s$', item) else item


def texts(option: dict[str, Any], values: Values) -> list[str]:
    """What the user gave for an option other than a flag; nothing if it was left empty."""
    name, key = option["name"], parameter_name(option["name"])
    if not values.has(key):
        return []
    if name in FEATURES:
        return [values.features(key)]
    if name in AREAS or option["value"] == "RASTER":
        return [values.layer(key)]
    if name == "categorical":
        return [quoted(each) for each in values.layer_names(key)]
    if field_source(option):
        return [quoted(each) if option["kind"] == "list" else each for each in values.fields(key)]
    if "choices" in option:
        return values.choices(key)
    if option["kind"] in ("number", "integer"):
        return [f"{values.number(key):.15g}"]
    if option["value"] == "CRS":
        return values.crs(key)
    return [line for line in values.text(key).splitlines() if line.strip()]
