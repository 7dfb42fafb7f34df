"""An algorithm for each command. Its options come from commands.json, which the library wrote."""

from __future__ import annotations

import html
import json
import re
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingOutputFile,
    QgsProcessingOutputHtml,
    QgsProcessingOutputMultipleLayers,
    QgsProcessingOutputRasterLayer,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorDestination,
)

from . import parameters, program
from .loading import load
from .parameters import parameter_name
from .values import Values

COMMANDS = {
    command["name"]: command
    for command in json.loads(Path(__file__).with_name("commands.json").read_bytes())
}

# QGIS reads the tables itself, and the others belong to a shell.
LEFT_OUT = {"samples-layer", "encoding", "out", "report", "explain", "shard", "tune"}

Results = dict[str, Any]


class Algorithm(QgsProcessingAlgorithm):
    command: str
    title: str
    about: str
    everyday: tuple[str, ...] = ()  # these options come first; the rest are under Advanced
    required: tuple[str, ...] = ()
    writes_folder = False

    def name(self) -> str:
        return self.command

    def displayName(self) -> str:
        return self.title

    def shortDescription(self) -> str:
        return str(COMMANDS[self.command]["summary"])

    def shortHelpString(self) -> str:
        return self.about

    def createInstance(self) -> Algorithm:
        return type(self)()

    def options(self) -> dict[str, Any]:
        # QGIS's dialog asks before a single file is replaced.
        left_out = LEFT_OUT if self.writes_folder else LEFT_OUT | {"overwrite"}
        listed = COMMANDS[self.command]["options"]
        return {option["name"]: option for option in listed if option["name"] not in left_out}

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_inputs()
        options = self.options()
        for name in self.everyday:
            self.addParameter(parameters.define(options.pop(name), self.required))
        advanced = [parameters.define(option, self.required) for option in options.values()]
        for each in parameters.second_forms(self.options()) + advanced:
            each.setFlags(each.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
            self.addParameter(each)
        self.add_outputs()

    def add_inputs(self) -> None:
        label = "Covariates: rasters, of which every band is a layer"
        self.addParameter(parameters.rasters("COVARIATES", label, "columns" in self.options()))

    def add_outputs(self) -> None:
        raise NotImplementedError

    def inputs(self, values: Values) -> list[str]:
        layers = values.rasters("COVARIATES") + values.rasters("CATEGORICAL")
        return list(dict.fromkeys(map(values.raster_path, layers)))

    def results(self, out: str, printed: str, values: Values) -> Results:
        return {}

    def processAlgorithm(self, given: dict[str, Any], context: Any, feedback: Any) -> Results:
        program.find()  # before layers are copied for it
        values = Values(self, given, context)
        arguments = [self.command, *self.inputs(values)]
        for name, option in self.options().items():
            if option["kind"] != "flag":
                arguments += [f"--{name}={text}" for text in parameters.texts(option, values)]
            elif values.flag(parameter_name(name)):
                arguments.append(f"--{name}")
        arguments += parameters.second_form_arguments(values)
        out = values.output("OUTPUT")
        if any(option["name"] == "out" for option in COMMANDS[self.command]["options"]):
            arguments += [f"--out={out}"] + ([] if self.writes_folder else ["--overwrite"])
        printed = program.run(
            arguments, feedback, Path(out) if self.writes_folder else Path(out).parent
        )
        return {} if printed is None else {"OUTPUT": out, **self.results(out, printed, values)}


class FolderAlgorithm(Algorithm):
    writes_folder = True

    def add_outputs(self) -> None:
        self.addParameter(QgsProcessingParameterFolderDestination("OUTPUT", "Output folder"))
        self.addOutput(QgsProcessingOutputHtml("REPORT", "Report"))
        self.addOutput(QgsProcessingOutputFile("TABLE", "Table"))

    def files(self, out: str, table: str | None, context: Any) -> Results:
        found = {}
        if (page := Path(out, "report.html")).exists():
            found["REPORT"] = str(page)
        if table and (path := Path(out, f"{table}.csv")).exists():
            found["TABLE"] = str(path)
            load(context, str(path), table)
        return found


class Predict(FolderAlgorithm):
    command, title = "predict", "Predict soil maps"
    about = (
        "Maps soil properties or classes from samples and covariates, with 90% limits.\n"
        "Use Validate to learn how accurate they are.\n"
        "The maps are added to the project, and the report appears in the Results Viewer."
    )
    everyday: tuple[str, ...] = (
        *("categorical", "samples", "target", "classes"),
        *("method", "transform", "interval"),
    )

    def add_outputs(self) -> None:
        super().add_outputs()
        self.addOutput(QgsProcessingOutputRasterLayer("MAP", "Map of the first target"))
        self.addOutput(QgsProcessingOutputMultipleLayers("MAPS", "All maps"))

    def results(self, out: str, printed: str, values: Values) -> Results:
        context = values.context
        # The folder may also hold the maps and the report of an earlier run.
        if values.has("AT"):
            points = str(Path(out, "points.csv"))
            load(context, points, "points")
            return {"TABLE": points, "MAP": None, "MAPS": []}
        report_path = Path(out, "report.json")
        report = json.loads(report_path.read_bytes()) if report_path.exists() else {}
        paths, targets = [], set()
        for entry in report.get("maps", []):
            paths.append(str(Path(out, Path(entry["path"]).name)))
            # A target's first map is its prediction, which the others should not cover.
            load(context, paths[-1], entry["name"], visible=entry.get("target") not in targets)
            targets.add(entry.get("target"))
        table = "regions" if "regions" in report.get("settings", {}) else None
        found = self.files(out, table, context)
        return {**found, "MAP": paths[0] if paths else None, "MAPS": paths}


class Change(Predict):
    command, title = "change", "Map soil change"
    about = (
        "Maps the later survey minus the earlier one, with 90% limits and the probability of a "
        "gain. Sites may be revisited, new, or both.\n"
        "The report says whether the change can be told from none."
    )
    everyday = ("categorical", "samples", "target", "time", "from", "to", "interval")

    def options(self) -> dict[str, Any]:
        return {name: option for name, option in super().options().items() if name != "change"}


class Validate(FolderAlgorithm):
    command, title = "validate", "Validate predictions"
    about = (
        "Predicts each sample from the others, and tells how large the errors are.\n"
        "By default the folds are as far apart as the map's cells are from the samples. "
        "The report appears in the Results Viewer."
    )
    everyday = (*Predict.everyday, "folds")
    required = ("samples", "target")

    def options(self) -> dict[str, Any]:
        # These may be columns of the test layer, so they are typed and not picked from the samples.
        options = super().options()
        for name in ("stratum", "design-weight"):
            options[name] = {**options[name], "value": "NAME"}
        return options

    def results(self, out: str, printed: str, values: Values) -> Results:
        return self.files(out, "validation", values.context)


class Check(Algorithm):
    command, title = "check", "Check samples and covariates"
    about = (
        "Lists the layers, duplicates, the samples that would be dropped and what the samples do "
        "not cover. It also estimates the time and memory of a prediction."
    )
    everyday = ("categorical", "samples", "target", "classes")

    def add_outputs(self) -> None:
        self.addParameter(
            QgsProcessingParameterFileDestination("OUTPUT", "Findings", "HTML files (*.html)")
        )

    def results(self, out: str, printed: str, values: Values) -> Results:
        page = f'<!DOCTYPE html><meta charset="utf-8"><pre>{html.escape(printed)}</pre>\n'
        Path(out).write_text(page, encoding="utf-8")
        return {}


class Suggest(Algorithm):
    command, title = "suggest", "Suggest sites to sample"
    about = (
        "Chooses new sites one by one, each to lower the area's mean uncertainty most. With the "
        "stratified design, it draws a probability sample with each site's stratum and weight."
    )
    everyday = ("categorical", "samples", "count", "design", "strata", "spares", "access")

    def add_outputs(self) -> None:
        points = parameters.Source.TypeVectorPoint
        self.addParameter(QgsProcessingParameterVectorDestination("OUTPUT", "New sites", points))


class Totals(Algorithm):
    command, title = "totals", "Sum up maps by region"
    about = (
        "Gives each region's area in hectares, its mean, SD, least and greatest value, and its "
        "total. The total is the sum of value times hectares, so that t/ha gives t."
    )
    everyday = ("regions", "region-field")

    def add_inputs(self) -> None:
        self.addParameter(parameters.rasters("RASTERS", "Maps", False))

    def add_outputs(self) -> None:
        self.addParameter(
            QgsProcessingParameterFileDestination("OUTPUT", "Totals", "CSV files (*.csv)")
        )

    def inputs(self, values: Values) -> list[str]:
        return [values.raster_path(layer) for layer in values.rasters("RASTERS")]

    def results(self, out: str, printed: str, values: Values) -> Results:
        load(values.context, out, "totals")
        return {}


class Calculator(Algorithm):
    command, title = "calc", "Raster calculator"
    about = (
        "Computes a raster from one expression, such as (nir - red) / (nir + red).\n"
        "Call each raster by its name in the Layers panel. Write _ for spaces and other signs, "
        "and before a first digit: 2020 rain.mm becomes _2020_rain_mm."
    )

    def add_inputs(self) -> None:
        self.addParameter(parameters.rasters("RASTERS", "Rasters", False))
        self.addParameter(QgsProcessingParameterString("EXPRESSION", "Expression", multiLine=True))

    def add_outputs(self) -> None:
        self.addParameter(QgsProcessingParameterRasterDestination("OUTPUT", "Calculated"))

    def inputs(self, values: Values) -> list[str]:
        # A remark ends with its line, and a # in quotes starts none.
        text = re.sub(r"""("[^"\n]*"|'[^'\n]*')|#.*""", r"\1", values.text("EXPRESSION"))
        expression = " ".join(text.splitlines())
        paths: dict[str, str] = {}
        for layer in values.rasters("RASTERS"):
            name = re.sub(r"\W|^(?=\d)", "_", layer.name(), flags=re.ASCII)
            if paths.setdefault(name, values.raster_path(layer)) != values.raster_path(layer):
                raise QgsProcessingException(f"Two rasters are called {name}. Rename one of them.")
        return [expression, *(f"{name}={path}" for name, path in paths.items())]


ALGORITHMS = (Predict, Change, Validate, Check, Suggest, Totals, Calculator)
