import zipfile

from python_calamine import CalamineWorkbook


def test_policy_ids_stay_text(riskpath, write, tmp_path):
    policies = write(
        "block.csv", "policy_id,age,sex,account_value,term_years,gmab\n=1+1,60,M,100,2,100\n<b>x,60,M,100,2,100\n"
    )
    book, page = tmp_path / "out.xlsx", tmp_path / "page.html"
    for command in (
        ["value", "--per-policy"],
        ["project", "--by", "policy_id", "--mean"],
        ["explain", "--policy", "<b>x"],
    ):
        assert riskpath("va", *command, policies, "--paths", 8, "--out", book, "--report", page).code == 0
        with zipfile.ZipFile(book) as parts:
            assert not any(b"<f>" in parts.read(name) for name in parts.namelist())
        assert "<b>x" not in page.read_text("utf-8")
        if command[0] == "value":
            assert (
                CalamineWorkbook.from_path(book).get_sheet_by_index(0, load_merged_cells=False).to_python()[1][0]
                == "=1+1"
            )
