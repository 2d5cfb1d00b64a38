import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from python_calamine import CalamineWorkbook

from riskpath import InputError
from riskpath.errors import NotFinite
from riskpath.files import export, models
from riskpath.files.disk import write_bytes
from riskpath.files.export import to_json, write_table
from riskpath.files.models import SavedModel, load_model, save_model
from riskpath.results import blank_where_nan, with_blanks

MODEL = SavedModel("toy", {"weights": np.arange(6.0).reshape(2, 3).T, "count": np.array(3)}, {"name": "é"})


def read_back(path):
    readers = {".csv": pd.read_csv, ".parquet": pd.read_parquet}
    return readers[path.suffix](path) if path.suffix in readers else pd.read_excel(path, engine="calamine")


def test_a_failed_write_leaves_the_old_file_and_no_other(write, monkeypatch):
    path = write("kept.txt", "old")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_bytes(path, b"new")
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [("kept.txt", "old")]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_private_file_stays_private(write):
    path = write("private.txt", "old")
    path.chmod(0o600)
    write_bytes(path, b"new")
    assert (path.stat().st_mode & 0o777, path.read_text()) == (0o600, "new")


@pytest.mark.parametrize("extension", [".csv", ".XLSX", ".parquet"])
def test_tables_read_back(tmp_path, extension):
    columns = {"age": [60, 61], "spending": [1.5, None]}
    path = tmp_path / f"table{extension}"
    write_table(columns, path)
    pd.testing.assert_frame_equal(read_back(path), pd.DataFrame(columns))


@pytest.mark.parametrize("extension", [".csv", ".parquet"])
def test_a_table_is_whole_across_its_pieces(tmp_path, monkeypatch, extension):
    monkeypatch.setattr(export, "_ROWS_AT_ONCE", 2)
    columns = {"late": [None, None, "a", "b", "c"], "mixed": [1, 2, 3.5, None, 5], "age": range(5)}
    write_table(columns, tmp_path / f"table{extension}")
    expected = pd.DataFrame(columns).fillna({"late": ""})
    pd.testing.assert_frame_equal(read_back(tmp_path / f"table{extension}").fillna({"late": ""}), expected)


def test_text_never_becomes_a_formula(tmp_path):
    columns = {"name": ["=1+1", "{=1+1}"], "value": [-1, 2]}
    write_table(columns, tmp_path / "t.xlsx")
    write_table(columns, tmp_path / "t.csv")
    sheet = CalamineWorkbook.from_path(tmp_path / "t.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert [row[0] for row in sheet.to_python()[1:]] == columns["name"]
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=1+1,-1"


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ({"value": float("nan")}, "result's value: is not a number"),
        ({"levels": {"cte70": [1.0, -np.inf]}}, r"levels\.cte70\[1\]: is infinite"),
        ({"rows": ({"sharpe": np.float32("nan")},)}, r"rows\[0\]\.sharpe"),
        ({"flows": np.array([[1, 2], [3, np.nan]])}, r"flows\[1\]\[1\]"),
        ({"single": np.array(np.inf)}, "single: is infinite"),
        ({"mixed": np.array(["a", np.nan], object)}, r"mixed\[1\]"),
        ({"series": pd.Series([1, np.nan])}, r"series\[1\]"),
        ({"blanks": blank_where_nan([np.nan, np.inf])}, r"blanks\[1\]: is infinite"),
    ],
)
def test_json_names_a_figure_that_is_not_finite(figures, message):
    with pytest.raises(NotFinite, match=message):
        to_json(figures)


def test_json_has_null_for_a_blank_and_keeps_figures_whose_sum_overflows():
    figures = {60: blank_where_nan([np.nan, 1.0]), "large": np.array([1e308, 1e308]), "none": None}
    assert json.loads(to_json(figures)) == {"60": [None, 1.0], "large": [1e308, 1e308], "none": None}


@pytest.mark.parametrize("extension", [".csv", ".xlsx", ".parquet"])
def test_a_table_names_a_cell_that_is_not_finite(tmp_path, extension):
    with pytest.raises(NotFinite, match="row 3, column value: is not a number"):
        write_table({"age": [60, 61], "value": np.array([1, np.nan])}, tmp_path / f"table{extension}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("extension", "rows"), [(".csv", 3), (".csv", 60_000), (".xlsx", 3), (".parquet", 3)])
def test_blanks_on_purpose_are_empty_cells(tmp_path, extension, rows):
    columns = {"age": np.arange(rows), "term": np.append(np.nan, np.full(rows - 1, 0.5))}
    path = tmp_path / f"table{extension}"
    write_table(with_blanks(columns), path)
    pd.testing.assert_frame_equal(read_back(path), pd.DataFrame(columns))
    assert extension != ".csv" or path.read_text().splitlines()[1] == "0,"


@pytest.mark.parametrize("extension", [".csv", ".xlsx", ".parquet"])
def test_a_name_that_the_locale_could_not_decode_is_written_as_typed(tmp_path, extension):
    name = "café".encode().decode("ascii", "surrogateescape")
    path = tmp_path / f"table{extension}"
    write_table({name: [name], "array": np.array([name])}, path)
    assert read_back(path).to_dict("list") == {"café": ["café"], "array": ["café"]}


def test_a_model_reads_back(tmp_path):
    save_model(MODEL, tmp_path / "model")
    loaded = load_model(tmp_path / "model", "toy")
    assert loaded.details == MODEL.details
    np.testing.assert_equal(dict(loaded.arrays), MODEL.arrays)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-5], "cut short"),
        (lambda data: data[:-1] + b"\x01", "damaged"),
        (lambda data: pickle.dumps(MODEL), "not a riskpath model"),
        (lambda data: safetensors.numpy.save({"x": np.ones(1)}), "not a riskpath model"),
    ],
)
def test_spoilt_and_foreign_models(tmp_path, spoil, message):
    path = tmp_path / "model"
    save_model(MODEL, path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        load_model(path, "toy")


def test_a_model_of_another_kind_or_a_later_format(tmp_path, monkeypatch):
    save_model(MODEL, tmp_path / "model")
    with pytest.raises(InputError, match="holds a toy, not a proxy"):
        load_model(tmp_path / "model", "proxy")
    monkeypatch.setattr(models, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="Upgrade riskpath"):
        load_model(tmp_path / "model", "toy")
