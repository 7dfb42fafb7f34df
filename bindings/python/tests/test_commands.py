"""The functions, their options and their results."""

import gc
import html
import inspect
import pickle
import re
import typing

import numpy as np
import pandas as pd
import pytest
from conftest import COVARIATES, MEUSE, MEUSE_WORDS, SAMPLES, cells, program
from numpy.testing import assert_array_equal

import ipsm

SOIL = COVARIATES / "soil.tif"


def test_every_command_and_option_of_the_program_is_there():
    commands = set(re.findall(r"^  ([a-z]+)  ", program("--help"), re.M)) - {"bench"}
    assert {"predict", "calc"} < commands
    for command in commands:
        function = getattr(ipsm, command)
        options = set(
            re.findall(
                r"^ +(?:-\w, )?--([a-z-]+)(?:[ \[]\S+)?(?:  |$)", program(command, "--help"), re.M
            )
        )
        names = inspect.signature(function).parameters
        keywords = {name.rstrip("_").replace("_", "-") for name in names}
        assert "quiet" in options and options - {"help", "json", "json-messages"} <= keywords
        assert set(names) <= set(typing.get_type_hints(function))
        assert all(f"\n{name} : " in function.__doc__ for name in names)


def test_values_become_options():
    settings = ipsm.predict(
        COVARIATES,
        **MEUSE | {"categorical": "ffreq,soil"},
        units={"zinc": "mg, dry"},
        nodata={"dist": -1},
        co=["COMPRESS=LZW"],
        samples_crs=28992,
        tile=(32, 16),
        memory="512M",
        threads=np.int64(1),
        min_similarity=np.float64(0.25),
    ).report["settings"]
    expected = {
        "categorical": ["ffreq", "soil"],
        "units": ["zinc=mg, dry"],
        "nodata": ["dist=-1"],
        "co": ["COMPRESS=LZW"],
        "samples-crs": "EPSG:28992",
        "tile": "32x16",
        "memory": "512M",
        "threads": 1,
        "min-similarity": 0.25,
    }
    assert {name: settings[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("bounds", "text"),
    [((0, 2000), "0:2000"), ({"zinc": (0, 2000)}, "zinc=0:2000"), (["0:2000"], "0:2000")],
)
def test_values_with_parts(bounds, text):
    assert ipsm.predict(COVARIATES, **MEUSE, bounds=bounds).report["settings"]["bounds"] == [text]


def test_validate_and_suggest_give_the_programs_tables(tmp_path):
    program("validate", *MEUSE_WORDS, "--folds", 5, "--out", tmp_path)
    result = ipsm.validate(COVARIATES, **MEUSE, folds=5)
    pd.testing.assert_frame_equal(result.table, pd.read_csv(tmp_path / "validation.csv"))
    assert len(result.plot()[0].collections[0].get_offsets()) == 155

    program("suggest", *MEUSE_WORDS, "--count", 3, "--out", tmp_path / "next.csv")
    result = ipsm.suggest(COVARIATES, **MEUSE, count=3)
    pd.testing.assert_frame_equal(result.table, pd.read_csv(tmp_path / "next.csv"))
    assert len(result.plot()[0].collections[0].get_offsets()) == 3


def test_a_stratified_sample_goes_back_into_predict():
    classes = MEUSE["categorical"]
    drawn = ipsm.suggest(COVARIATES, categorical=classes, design="stratified", count=24, spares=1)
    sites = drawn.table.assign(stock=lambda table: (table.x / 7).where(table.spare == 0))
    design = {"stratum": "stratum", "design_weight": "weight"}
    result = ipsm.predict(COVARIATES, categorical=classes, samples=sites, target="stock", **design)
    expected = (sites.stock * sites.weight).sum() / sites.weight.sum()
    assert result.report["design"][0]["stratified"]["mean"] == pytest.approx(expected)


def test_a_result_serves_as_an_input(zinc):
    stats = ipsm.stats(COVARIATES, categorical=MEUSE["categorical"])
    assert_array_equal(ipsm.predict(COVARIATES, **MEUSE, stats=stats)["zinc"], zinc)


def test_other_commands(tmp_path, zinc, capsys):
    counts = [(cells(SOIL) == code).sum() for code in (1, 2, 3)]
    assert ipsm.check(COVARIATES, **MEUSE).report["cells"] == 3103
    assert list(ipsm.totals(COVARIATES / "dist.tif", regions=SOIL).table.cells) == [*counts, 3103]
    assert ipsm.patches(SOIL, neighbours=8).table.cells.sum() == 3103
    assert ipsm.devices().report

    (tmp_path / "twice.ma").write_text("print(2 * n)\n")
    assert ipsm.run(tmp_path / "twice.ma", {"n": 21}).text == capsys.readouterr().out == "42\n"

    shared = f"covariates = {COVARIATES}\nsamples = {SAMPLES}\ncategorical = ffreq,soil\nout = o\n"
    (tmp_path / "job.ini").write_text(shared + "[metal]\ntarget = zinc\n")
    assert_array_equal(ipsm.batch(tmp_path / "job.ini")["metal/zinc"], zinc)


def test_calc():
    a = np.arange(6).reshape(2, 3)
    assert_array_equal(ipsm.calc("a * k", {"a": a, "k": 2.5}).to_numpy(), a * 2.5)
    assert float(ipsm.calc("zonal_mean(a)", {"a": a})) == 2.5
    assert np.isnan(float(ipsm.calc("zonal_mean(a)", {"a": a * np.nan})))


def test_explain_prints_the_plan(capsys):
    result = ipsm.predict(COVARIATES, **MEUSE, explain=True)
    assert "stage" in capsys.readouterr().out.lower()
    assert not result.maps


def test_files_last_as_long_as_they_should(tmp_path):
    result = ipsm.predict(COVARIATES, **MEUSE)
    folder = result.out
    with pytest.raises(TypeError, match="give `out`"):
        pickle.dumps(result)
    with pytest.raises(KeyError, match="zinc_uncertainty"):
        result["lead"]
    assert folder.exists()
    del result
    gc.collect()
    assert not folder.exists()

    kept = pickle.loads(pickle.dumps(ipsm.predict(COVARIATES, **MEUSE, out=tmp_path / "é 'maps'")))
    gc.collect()
    assert kept.maps["zinc"].exists()


def test_notebook_and_plots(zinc, frame):
    result = ipsm.predict(COVARIATES, **MEUSE)
    shown = re.search(r'srcdoc="([^"]*)"', result._repr_html_())[1]
    assert html.unescape(shown) == (result.out / "report.html").read_text(encoding="utf-8")
    image = result.plot()[0].images[0]
    assert_array_equal(image.get_array().filled(np.nan), zinc)
    assert list(image.get_extent()) == [178440, 181560, 329600, 333760]

    frame["<b>"] = np.where(frame.lime, "$\\lime$", "<i>")
    options = MEUSE | {"samples": frame, "target": "<b>", "classes": True}
    assert "<b>" not in ipsm.check(COVARIATES, **options)._repr_html_()
    for command in (ipsm.predict, ipsm.validate):
        command(COVARIATES, **options).plot()[
            0
        ].figure.canvas.draw()  # a label is not read as a formula


def test_formulas_and_realisations(tmp_path):
    formulas = {"high": "max(zinc, 0) > 500"}
    result = ipsm.predict(COVARIATES, **MEUSE, propagate=formulas, save_realisations=2)
    program("predict", *MEUSE_WORDS, "--propagate", "high = zinc > 500", "--out", tmp_path)
    assert_array_equal(result["high"], cells(tmp_path / "high.tif"))
    assert list(result.realisations) == ["zinc"]
    assert np.isfinite(cells(result.realisations["zinc"])).sum() > 3000


def test_change_takes_dates():
    first = pd.read_csv(SAMPLES).assign(date=pd.Timestamp("2000-05-12"))
    later = first.assign(date=pd.Timestamp("2010-06-01"), zinc=first.zinc + 30)
    given = MEUSE | {"samples": pd.concat([first, later])}
    result = ipsm.change(COVARIATES, **given, time="date", from_=2000, to=2010)
    assert np.nanmean(cells(result.maps["zinc_change"])) == pytest.approx(30, abs=0.5)
    assert result.report["change"][0]["whole"]["distinguishable"]
