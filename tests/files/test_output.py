import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from python_calamine import CalamineWorkbook

from riskpath import InputError
from riskpath.files import models
from riskpath.files.disk import write_bytes
from riskpath.files.export import to_json, write_table
from riskpath.files.models import SavedModel, load_model, save_model

MODEL = SavedModel("toy", {"weights": np.arange(6.0).reshape(2, 3).T, "count": np.array(3)}, {"name": "é"})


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
    readers = {".csv": pd.read_csv, ".parquet": pd.read_parquet}
    frame = readers[extension](path) if extension in readers else pd.read_excel(path, engine="calamine")
    pd.testing.assert_frame_equal(frame, pd.DataFrame(columns))


def test_text_never_becomes_a_formula(tmp_path):
    columns = {"name": ["=1+1", "{=1+1}"], "value": [-1, 2]}
    write_table(columns, tmp_path / "t.xlsx")
    write_table(columns, tmp_path / "t.csv")
    sheet = CalamineWorkbook.from_path(tmp_path / "t.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert [row[0] for row in sheet.to_python()[1:]] == columns["name"]
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=1+1,-1"


def test_json_has_null_for_what_is_not_finite():
    assert json.loads(to_json({60: np.array([np.nan, np.inf, 1.0])})) == {"60": [None, None, 1.0]}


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
