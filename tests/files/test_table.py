import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from riskpath import InputError, InputWarning
from riskpath.files import sheets
from riskpath.files.export import write_table
from riskpath.files.layout import Column, Layout, anywhere
from riskpath.files.reader import read_table

CLEAN = "age,q\n60,0.01\n61,0.025\n62,0.5\n"
AGES = Layout(Column("age"))


def read(source):
    table = read_table(source, AGES)
    return table.numbers(table.key).tolist(), table.numbers(table.require(Column("q", (anywhere("q"),)))).tolist()


EXPECTED = ([60, 61, 62], [0.01, 0.025, 0.5])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.upper().replace(",", " , "),
        "Life table, 2020\n\n" + CLEAN + "\nSource: the census\n",
        "# Exported: 2024-01-01\nAge,last birthday\n\n" + CLEAN,
        "age,q\nyears,-\n\n60,0.01\n,\n61,0.025\nage,q\n62,0.5",
        'q,age,\n"1%","60",\n"2.5%",61,\n50%,62.0,\n',
    ],
)
def test_layouts_give_the_same_table(write, text):
    assert read(write("table.csv", text)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(write, encoding):
    path = write("table.csv", CLEAN.replace("age,q", "age,q £é"), encoding)
    assert read_table(path, AGES).columns == ["age", "q £é"]


def test_a_workbook_with_a_cover_sheet_and_an_offset_table(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as workbook:
        workbook.add_worksheet("Cover").write(0, 0, "About")
        sheet = workbook.add_worksheet("Rates")
        sheet.write_column(3, 2, ["Age", *EXPECTED[0]])
        sheet.write_column(3, 3, ["q", *EXPECTED[1]])
    assert read(tmp_path / "table.xlsx") == EXPECTED
    assert read_table(tmp_path / "table.xlsx", AGES).place(0, 3).endswith("sheet Rates, row 5, column q")


def test_pandas_and_parquet(tmp_path):
    frame = pd.DataFrame({"age": EXPECTED[0], "q": EXPECTED[1]})
    frame.to_parquet(tmp_path / "table.parquet")
    assert read(frame) == read(frame.set_index("age")) == read(tmp_path / "table.parquet") == EXPECTED


@pytest.mark.parametrize("header", ["age,Male,,Female,\n,q,lives,q,lives", ",Male,,Female,\nage,q,lives,q,lives"])
def test_group_names_join_the_column_names(write, header):
    table = read_table(write("table.csv", header + "\n60,0.1,9,0.2,8\n"), AGES)
    assert table.columns == ["age", "Male q", "Male lives", "Female q", "Female lives"]


def test_a_total_is_left_out_and_said(write):
    with pytest.warns(InputWarning, match="row 5: left out 'Total'"):
        assert read(write("table.csv", CLEAN + "Total,0.535\n")) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("age,q\n", "no column named age"),
        ("Title\n\n" + CLEAN.replace("0.025", "oops"), "row 5, column q: 'oops' is not a number"),
        (CLEAN.replace("60", "sixty"), "row 2, column age"),
        (CLEAN + "63,\n", "row 5, column q: is empty"),
        (CLEAN + "63 years,n/a\n", "row 5, column age"),
        (CLEAN.replace(".", ","), "row 2: has more cells than the header"),
        (b"PK\x03\x04broken", "is not a workbook"),
        (b"PAR1broken", "is not a Parquet file"),
    ],
)
def test_faults_name_their_place(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write("table.csv", content))


def test_limits(write):
    with pytest.raises(InputError, match="over the limit of 20 MB"):
        read(write("big.csv", b"0" * (sheets.SMALL.bytes + 1)))
    with pytest.raises(InputError, match="over the limit of 2,000,000 cells"):
        read(write("wide.csv", "age,q\n" + ("1," * 20 + "1\n") * 100_000))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_long_table_of_bare_numbers_is_written_and_read_exactly(tmp_path, line_end):
    columns = {"step": np.arange(60_000), "Rate (%)": np.random.default_rng(0).standard_normal(60_000) ** 9}
    write_table(columns, tmp_path / "long.csv")
    lines = (tmp_path / "long.csv").read_text().splitlines()

    def read(*last):
        (tmp_path / "long.csv").write_bytes(line_end.join([*lines, *last]).encode())
        return read_table(tmp_path / "long.csv", Layout(Column("step")))

    assert (read().columns, read().numbers(1).tolist()) == (list(columns), columns["Rate (%)"].tolist())
    assert read("007,1").texts(0)[-1] == "007"
    with pytest.raises(InputError, match=r"row 60003, column Rate .*: '1-2' is not a number"):
        read("", "5,1-2").numbers(1)
    with pytest.raises(InputError, match=r"row 60003, column Rate .*: is empty"):
        read("", "5,").numbers(1)
