"""Loads the zipped plugin into a headless QGIS, and takes the program's output as the truth."""

import csv
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
from numpy.testing import assert_array_equal
from osgeo import gdal
from qgis import core
from qgis.PyQt.QtCore import Qt

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("IPSM_BUILD", ROOT / "build"))

# QGIS gets a home of its own, and a copy of the data, since it writes statistics beside rasters.
HOME = tempfile.TemporaryDirectory()
DATA = shutil.copytree(ROOT / "data/samples/meuse", Path(HOME.name, "data/samples/meuse"))
COVARIATES, SAMPLES = DATA / "covariates", DATA / "samples.csv"
DIST, FFREQ, SOIL = (str(COVARIATES / f"{name}.tif") for name in ("dist", "ffreq", "soil"))
MEUSE = {
    "COVARIATES": [DIST, FFREQ, SOIL],
    "CATEGORICAL": [FFREQ, SOIL],
    "SAMPLES": str(SAMPLES),
    "TARGET": ["zinc"],
}
MEUSE_WORDS = (COVARIATES, "--samples", SAMPLES, "--target", "zinc", "--categorical", "ffreq,soil")

os.environ.update(QT_QPA_PLATFORM="offscreen", PATH=f"{BUILD}:{os.environ['PATH']}")
os.environ.update(
    dict.fromkeys(("HOME", "TMPDIR", "XDG_RUNTIME_DIR", "QGIS_CUSTOM_CONFIG_PATH"), HOME.name)
)
APPLICATION = core.QgsApplication([], True)
APPLICATION.initQgis()
with zipfile.ZipFile(BUILD / "ipsm-qgis.zip") as archive:
    archive.extractall(HOME.name)
sys.path += [HOME.name, f"{APPLICATION.pkgDataPath()}/python/plugins"]

import processing  # noqa: E402
from processing.core.ProcessingConfig import ProcessingConfig  # noqa: E402

import ipsm_qgis  # noqa: E402

ProcessingConfig.initialize()
PLUGIN = ipsm_qgis.classFactory(None)
PLUGIN.initGui()
PROJECT = core.QgsProject.instance()


def tearDownModule():
    PROJECT.clear()
    PLUGIN.unload()
    APPLICATION.exitQgis()
    HOME.cleanup()


def folder():
    return Path(tempfile.mkdtemp(dir=HOME.name))


def program(*words):
    subprocess.run([BUILD / "ipsm", *map(str, words), "--quiet"], check=True)


def programs_maps(*options):
    out = folder()
    program("predict", *MEUSE_WORDS, *options, "--out", out)
    return out


def cells(path):
    return gdal.Open(str(path)).ReadAsArray()


def rows(path):
    with open(path, encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def run(command, given, feedback=None):
    given = {"OUTPUT": "TEMPORARY_OUTPUT", **given}
    return processing.run(f"ipsm:{command}", given, feedback=feedback)


def sample_points():
    """A scratch layer, which has no file."""
    source = f"{SAMPLES.as_uri()}?xField=x&yField=y&crs=EPSG:28992"
    text = core.QgsVectorLayer(source, "samples", "delimitedtext")
    return PROJECT.addMapLayer(text.materialize(core.QgsFeatureRequest()))


class Log(core.QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.warnings = []

    def pushWarning(self, text):
        self.warnings.append(text)


class Provider(unittest.TestCase):
    def tearDown(self):
        PROJECT.clear()

    def test_everyday_options_come_first(self):
        algorithms = {each.name(): each for each in PLUGIN.provider.algorithms()}
        self.assertEqual(
            set(algorithms), {"predict", "change", "validate", "check", "suggest", "totals", "calc"}
        )
        for algorithm in algorithms.values():
            inputs = [p for p in algorithm.parameterDefinitions() if not p.isDestination()]
            advanced = [bool(p.flags() & p.FlagAdvanced) for p in inputs]
            self.assertEqual(advanced, sorted(advanced))
            self.assertLess(advanced.count(False), 10)
            for field in (p for p in inputs if p.type() == "field"):
                parent = algorithm.parameterDefinition(field.parentLayerParameterName())
                self.assertEqual(parent.type(), "source")  # a raster there crashes the dialog
        find = algorithms["predict"].parameterDefinition
        self.assertEqual(find("TARGET").parentLayerParameterName(), "SAMPLES")
        self.assertEqual(find("MIN_SIMILARITY").maximum(), 1)

    def test_example_makes_and_loads_the_programs_maps(self):
        expected = programs_maps("--transform", "log")
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(HOME.name)
        runpy.run_path(str(ROOT / "bindings/qgis/example.py"))
        for name in ("zinc", "zinc_lower", "zinc_upper"):
            (layer,) = PROJECT.mapLayersByName(name)
            assert_array_equal(cells(layer.source()), cells(expected / f"{name}.tif"))
            self.assertEqual(PROJECT.layerTreeRoot().findLayer(layer).isVisible(), name == "zinc")

    def test_a_map_takes_the_style_beside_it(self):
        out, styled = folder(), core.QgsRasterLayer(DIST)
        styled.setRenderer(core.QgsHillshadeRenderer(styled.dataProvider(), 1, 315, 45))
        styled.saveNamedStyle(str(out / "zinc.qml"))
        processing.runAndLoadResults("ipsm:predict", {**MEUSE, "OUTPUT": str(out)})
        self.assertEqual(PROJECT.mapLayersByName("zinc")[0].renderer().type(), "hillshade")

    def test_scratch_layer(self):
        result = run("predict", {**MEUSE, "SAMPLES": sample_points(), "MIN_SIMILARITY": 0.0})
        assert_array_equal(
            cells(result["MAP"]), cells(programs_maps("--method", "ipsm") / "zinc.tif")
        )
        self.assertIn("zinc", Path(result["REPORT"]).read_text(encoding="utf-8"))

    def test_validate_takes_the_selected_features(self):
        layer = sample_points()
        layer.selectByExpression("zinc > 300")
        chosen = core.QgsProcessingFeatureSourceDefinition(layer.id(), True)
        result = run("validate", {**MEUSE, "SAMPLES": chosen, "FOLDS": "5", "METHOD": ["ipsm"]})
        self.assertEqual(
            sorted(float(row["observed"]) for row in rows(result["TABLE"])),
            sorted(float(row["zinc"]) for row in rows(SAMPLES) if float(row["zinc"]) > 300),
        )

    def test_check_passes_on_warnings(self):
        log = Log()
        result = run("check", {**MEUSE, "TARGET": ["om"]}, log)
        self.assertIn("153 of 155", Path(result["OUTPUT"]).read_text(encoding="utf-8"))
        self.assertIn("2 samples", " ".join(log.warnings))

    def test_change(self):
        visits = folder() / "visits.csv"
        lines = [
            f"{row['x']},{row['y']},{year},{float(row['zinc']) + gain}\n"
            for row in rows(SAMPLES)
            for year, gain in ((2000, 0), (2010, 20), (2020, 50))
        ]
        visits.write_text("x,y,year,zinc\n" + "".join(lines))
        given = {"SAMPLES": str(visits), "TIME": "year", "FROM": "2010", "TO": "2020"}
        change = cells(run("change", {**MEUSE, **given})["MAP"])
        self.assertAlmostEqual(float(change[change > 0].mean()), 30, delta=0.5)

    def test_suggest(self):
        expected = folder() / "next.csv"
        program("suggest", *MEUSE_WORDS, "--count", 3, "--out", expected)
        layer = core.QgsVectorLayer(run("suggest", {**MEUSE, "COUNT": 3})["OUTPUT"])
        self.assertEqual(
            [site.geometry().asPoint().x() for site in layer.getFeatures()],
            [float(row["x"]) for row in rows(expected)],
        )

    def test_totals(self):
        regions = core.QgsVectorLayer("Polygon?crs=EPSG:28992&field=name:string", "r", "memory")
        west = core.QgsFeature(regions.fields())
        west["name"] = "West, é"
        west.setGeometry(core.QgsGeometry.fromRect(core.QgsRectangle(178440, 3e5, 180000, 4e5)))
        regions.dataProvider().addFeature(west)
        given = {"RASTERS": [DIST], "REGIONS": regions, "REGION_FIELD": "name"}
        row, whole = rows(run("totals", given)["OUTPUT"])
        self.assertEqual(whole["region"], "(whole area)")
        self.assertEqual(row["region"], "West, é")
        self.assertEqual(int(row["cells"]), (cells(DIST)[:, :39] >= 0).sum())
        by_raster = rows(run("totals", {"RASTERS": [DIST], "ZONES": SOIL})["OUTPUT"])
        self.assertEqual(int(by_raster[0]["cells"]), (cells(SOIL) == 1).sum())

    def test_calculator_uses_the_layers_names(self):
        layer = PROJECT.addMapLayer(core.QgsRasterLayer(DIST, "2020 river"))
        result = run("calc", {"RASTERS": [layer], "EXPRESSION": "-_2020_river * 2"})
        inside = cells(DIST) >= 0
        assert_array_equal(cells(result["OUTPUT"])[inside], np.float32(-2) * cells(DIST)[inside])

    def test_a_remark_ends_with_its_line(self):
        result = run("calc", {"RASTERS": [SOIL], "EXPRESSION": "soil  # a class\n* 10"})
        self.assertEqual(cells(result["OUTPUT"]).max(), 30)

    def test_crs_and_nodata_of_qgis_count(self):
        layer = core.QgsRasterLayer(SOIL)
        layer.setCrs(core.QgsCoordinateReferenceSystem("EPSG:2264"))  # in feet
        layer.dataProvider().setUserNoDataValue(1, [core.QgsRasterRange(2, 3)])
        (row,) = rows(run("totals", {"RASTERS": [layer]})["OUTPUT"])
        count = (cells(SOIL) == 1).sum()
        self.assertEqual((row["map"], int(row["cells"])), ("soil", count))
        self.assertAlmostEqual(float(row["area_ha"]) / count / 0.16, 0.3048**2, 2)

    def test_points_keep_their_rows_among_earlier_maps(self):
        out, points = str(folder()), sample_points()
        run("predict", {**MEUSE, "OUTPUT": out})
        points.dataProvider().changeGeometryValues({2: core.QgsGeometry()})
        result = run("predict", {**MEUSE, "AT": points, "OUTPUT": out})
        self.assertEqual(result["MAPS"], [])
        blank = [not row["zinc_predicted"] for row in rows(result["TABLE"])]
        self.assertEqual(blank, [k == 1 for k in range(155)])

    def test_other_formats_are_refused(self):
        with self.assertRaisesRegex(core.QgsProcessingException, "gpkg|not supported"):
            run("suggest", {**MEUSE, "COUNT": 1, "OUTPUT": str(folder() / "next.shp")})

    def test_errors_are_the_programs(self):
        with self.assertRaisesRegex(core.QgsProcessingException, "gold"):
            run("predict", {**MEUSE, "TARGET": ["gold"]})

    def test_missing_program(self):
        setting = ProcessingConfig.settings["IPSM_PROGRAM"]
        with (
            mock.patch.object(setting, "value", "/nowhere/ipsm"),
            self.assertRaisesRegex(core.QgsProcessingException, "not found at /nowhere/ipsm"),
        ):
            run("predict", MEUSE)

    def test_progress_shows_and_cancelling_leaves_nothing(self):
        out = folder()
        (out / "vast.vrt").write_text(
            '<VRTDataset rasterXSize="20000" rasterYSize="20000">'
            "<GeoTransform>0,1,0,20000,0,-1</GeoTransform>"
            '<VRTRasterBand dataType="Byte" band="1"/></VRTDataset>'
        )
        log, shares = Log(), []
        log.progressChanged.connect(shares.append, Qt.ConnectionType.DirectConnection)
        log.progressChanged.connect(log.cancel, Qt.ConnectionType.DirectConnection)
        given = {"RASTERS": [str(out / "vast.vrt")], "OUTPUT": str(out / "out.tif"), "THREADS": 1}
        result = run("calc", {**given, "EXPRESSION": "vast + random() > 2"}, log)
        self.assertEqual(result, {})
        self.assertLess(max(shares), 100)
        self.assertEqual([path.name for path in out.iterdir() if "vast" not in path.name], [])

    def test_cancelling_leaves_nothing_where_it_kills_as_on_windows(self):
        with mock.patch.object(subprocess.Popen, "terminate", subprocess.Popen.kill):
            self.test_progress_shows_and_cancelling_leaves_nothing()
