"""Exports of the kinds that systems really write: each is read rightly, or refused with the option that settles it."""

import datetime
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from riskpath import InputError, InputWarning, TableFile, mdp, trade, va
from riskpath.files import sheets
from riskpath.files.disk import InMemory
from riskpath.files.export import workbook_bytes
from riskpath.life import read_mortality
from riskpath.market import read_curve, read_history
from riskpath.market.scenario_file import ScenarioLayout, read_scenarios

BASIS = va.Basis(market={"rate": 0.03}, step="year", valuation_date=datetime.date(2026, 12, 31))
POLICIES = "product,policy_id,age,sex,account_value\nTotal Protector,1,60,M,100\nLegacy,2,61,F,250\n"
PRICES = "date,close\n2020-01-02,10\n2020-01-03,11\n2020-01-06,12\n"
TWO_TABLES = "Males\nage,q\n60,0.03\n61,1\n\nFemales\nage,q\n60,0.02\n61,1\n"


def file(content, name="file.csv"):
    return InMemory(name, content.encode() if isinstance(content, str) else content)


def read(content, **options):
    prices = trade.read_prices(file(content), **options)
    return prices.times.astype(str).tolist(), prices.close[0].tolist()


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return data.getvalue()


@pytest.mark.parametrize("total", ["Total,,,,350", ",Grand total,,,350", "All,Total,60.5,,350", "Average:,,60.5,,175"])
def test_a_row_of_totals_is_left_out_and_a_policy_named_like_one_is_not(total):
    with pytest.warns(InputWarning, match="row 4: left out"):
        assert va.read_policies(file(POLICIES + total), BASIS).ids.tolist() == ["1", "2"]


def test_a_total_with_every_detail_is_known_by_its_sum():
    with pytest.warns(InputWarning, match="row 4: left out 'Total'"):
        block = va.read_policies(
            file("id,age,account_value\n1,60,5\n2,62,7\nTotal,61,12"), BASIS.replace(mortality="none")
        )
    assert len(block) == 2


def test_a_policy_named_like_a_total_is_refused_and_not_dropped_when_it_is_faulty():
    with pytest.raises(InputError, match="row 4, column policy_id: is missing"):
        va.read_policies(file(POLICIES + "Total Protector,,60,M,5"), BASIS)


def test_a_paginated_listing_keeps_every_page():
    page = "Policy listing: page {}\n" + POLICIES
    text = page.format(1) + page.format(2).replace(",1,", ",3,").replace(",2,", ",4,")
    with pytest.warns(InputWarning, match="row 5: taken for notes"):
        assert va.read_policies(file(text), BASIS).ids.tolist() == list("1234")


def test_a_quotation_mark_that_is_never_closed_swallows_no_rows():
    with pytest.raises(InputError, match="never closed"):
        va.read_policies(file('policy_id,age,sex,account_value,product\n1,60,M,5,"Big\n2,60,M,5,Small\n'), BASIS)


def test_two_digit_years_of_birth_are_past_and_those_of_maturity_are_ahead():
    text = "policy_id,sex,account_value,birth_date,maturity_date\n1,F,5,31/12/55,31/12/66"
    terms = va.read_policies(file(text), BASIS).terms
    assert (terms["age"][0], terms["term_years"][0]) == (71, 40)


@pytest.mark.parametrize(
    "header",
    [
        "Date,Close Close price adjusted for splits.,Adj Close Adjusted close price adjusted for splits and dividends.",
        "DATE,CLOSE CLOSE PRICE ADJUSTED FOR SPLITS,ADJ CLOSE ADJUSTED CLOSE PRICE ADJUSTED FOR DIVIDENDS",
        "Date,Close (adjusted for splits only),Adj Close",
        "Date,Close*,Adj Close**",
        "Date,Close¹,Adj Close [2]",
    ],
)
def test_a_footnote_is_no_part_of_a_name(header):
    prices = trade.read_prices(file(header + "\n2024-06-03,100,80\n2024-06-04,101,81\n"))
    assert (prices.close[0].tolist(), prices.quoted.tolist(), prices.adjusted) == ([80, 81], [100, 101], True)


@pytest.mark.parametrize(("first", "last"), [(1955, 1970), (1928, 1950), (1990, 2020), (1871, 2020), (2005, 2024)])
@pytest.mark.parametrize("style", ["%m/%d/%y", "%d-%b-%y", "%b-%y"])
@pytest.mark.parametrize("direction", [1, -1])
def test_order_in_time_settles_the_century(first, last, style, direction):
    days = [datetime.date(year, 6, 30) for year in range(first, last + 1)]
    text = "Date,Close\n" + "".join(f"{day:{style}},5\n" for day in days[::direction])
    assert read(text)[0] == list(map(str, days))


@pytest.mark.parametrize("style", ["%d/%m/%Y", "%m/%d/%Y"])
def test_even_spacing_settles_the_order_of_day_and_month(style):
    days = pd.date_range("2020-01-01", periods=30, freq="MS")
    assert read("Date,Close\n" + "".join(f"{day:{style}},5\n" for day in days))[0] == days.astype(str).tolist()


@pytest.mark.parametrize(
    ("unit", "start"), [("s", "1985"), ("ms", "1971"), ("ms", "1969-11"), ("us", "1972"), ("ns", "2024")]
)
def test_time_stamps_of_any_unit_and_age(unit, start):
    days = pd.date_range(start, periods=30, freq="MS")
    text = "time,close\n" + "".join(f"{count},5\n" for count in days.as_unit(unit).asi8)
    assert read(text)[0] == days.astype(str).tolist()


@pytest.mark.parametrize(
    ("zone", "winter", "summer"),
    [
        ("US/Eastern", 14, 13),
        ("America/Chicago", 15, 14),
        ("europe/london", 9, 8),
        ("ET", 14, 13),
        ("JST", 0, 0),
        ("Etc/GMT+5", 14, 14),
    ],
)
def test_named_zones_are_taken_to_utc(zone, winter, summer):
    rows = [f"{day} {clock} {zone},5" for day in ("20240102", "20240702") for clock in ("09:30:00", "10:30:00")]
    times = read("\n".join(["date,close", *rows]))[0]
    assert times[::2] == [f"2024-01-02T{winter:02}:30:00", f"2024-07-02T{summer:02}:30:00"]


@pytest.mark.parametrize(
    "text",
    [
        "date,close,tic\n2020-01-02,10,A\n2020-01-03,10,B\n",
        "date,close,name\n2020-01-02,10,A\n2020-01-03,11,A\n2020-01-06,17,B\n2020-01-07,18,B\n",
        "date,fund,close\n2020-01-02,A,10\n2020-01-03,A,11\n2020-01-02,B,10\n2020-01-03,B,11\n",
        "date,permno,ret\n2020-01-02,1,0.01\n2020-01-03,2,0.02\n",
        "Price,Close,Close\nTicker,A,B\nDate,,\n2020-01-02,10,20\n2020-01-03,11,21\n",
        "Date,A.Close,B.Close\n2020-01-02,10,20\n2020-01-03,11,21\n",
        "Date,C,O,V\n2020-01-02,10,20,30\n2020-01-03,11,21,31\n",
        "Date,NAV,AAPL\n2020-01-02,10,20\n2020-01-03,11,21\n",
    ],
)
def test_several_assets_are_never_spliced_or_picked_from(text):
    with pytest.raises(InputError, match="several"):
        read(text)


def test_a_ticker_picks_its_own_columns_from_a_wide_table():
    text = "Price,Close,Close,Low,Low\nTicker,LOW,B,LOW,B\nDate,,,,\n2020-01-02,10,20,9,19\n2020-01-03,11,21,9,19\n"
    assert [read(text, column=name)[1] for name in ("LOW", "b", "Close B")] == [[10, 11], [20, 21], [20, 21]]


def test_a_label_that_changes_with_no_jump_in_price_names_no_asset():
    text = "date,close,source\n2020-01-02,10,old\n2020-01-03,11,old\n2020-01-06,11.5,new\n2020-01-07,12,new\n"
    assert read(text)[1] == [10, 11, 11.5, 12]


def test_a_column_given_twice_is_refused(riskpath, write):
    result = riskpath("prices", write("wide.csv", "Date,A,B\n2020-01-02,1,2\n"), "--column", "A", "--column", "B")
    assert (result.code, "names several assets, A and B" in result.err) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        "date\tclose\tvolume\n2020-01-02\t100.126\t1140152\n2020-01-03\t99.994\t7451019\n",
        "date;close;volume\n2020-01-02;100,126;1140152\n2020-01-03;99,994;7451019\n",
        "date|open|close\n2020-01-02|99,5|100,126\n2020-01-03|100|99,994\n",
    ],
)
def test_three_decimals_are_read_with_their_neighbours(text):
    assert read(text)[1] == [100.126, 99.994]


def test_three_decimals_with_no_neighbour_are_read_with_a_note():
    text = "date\tclose\n2020-01-02\t100.126\n2020-01-03\t99.994\n"
    with pytest.warns(InputWarning, match='If it marks thousands, give --decimal "comma"'):
        assert read(text)[1] == [100.126, 99.994]
    assert read(text, decimal="comma")[1] == [100_126, 99_994]


@pytest.mark.parametrize(("decimal", "account"), [("point", 150), ("comma", 150_000)])
def test_two_readings_of_a_number_are_named_with_the_option_that_settles_them(riskpath, write, decimal, account):
    path = write("block.csv", "policy_id;age;sex;account_value\n100234;60;M;150.000\n")
    assert 'It is 150 with --decimal "point", and 150000 with --decimal "comma"' in riskpath("va", "value", path).err
    assert (
        riskpath("va", "reserve", path, "--decimal", decimal, "--paths", 8, "--json").json["account_value"] == account
    )


@pytest.mark.parametrize("content", [gzip.compress(PRICES.encode()), zipped(prices=PRICES, readme="About this file")])
def test_archives(content):
    assert read(content) == read(PRICES)


def test_an_archive_that_unpacks_past_the_limit_or_is_cut_short_is_refused():
    with pytest.raises(InputError, match="over the limit of 20 MB"):
        read_mortality(file(gzip.compress(b"0" * (sheets.SMALL.bytes + 1))))
    with pytest.raises(InputError, match="archive that can be read"):
        read(gzip.compress(PRICES.encode())[:-12])


def test_one_of_several_sheets_or_files(riskpath, write):
    book = {
        "Monthly": {"yyyymm": [202001, 202002], "Index": [1, 2]},
        "Quarterly": {"yyyyq": [20201, 20202], "Index": [3, 4]},
    }
    path = write("book.xlsx", workbook_bytes(book))
    assert "in 'Monthly' and 'Quarterly'. Choose one, as with --sheet" in riskpath("prices", path).err
    assert "has no sheet 'Daily'" in riskpath("prices", path, "--sheet", "Daily").err
    found = riskpath("prices", path, "--sheet", "quarterly", "--json").json
    assert (found["last"], found["last_price"]) == ("2020-06-30", 4)
    assert read(zipped(a=PRICES, b=PRICES.replace(",1", ",2")), sheet="b.csv")[1] == [20, 21, 22]


def test_each_file_of_a_command_may_have_its_own_sheet(riskpath, write):
    process = {
        "state": ["a", "a"],
        "action": ["x", "y"],
        "next_state": ["b", "b"],
        "probability": [1, 1],
        "reward": [1, 2],
    }
    path = write("book.xlsx", workbook_bytes({"Process": process, "Policy": {"state": ["a"], "action": ["x"]}}))
    result = riskpath(
        "mdp", "solve", path, "--policy", path, "--sheet", "Process", "--sheet", "Policy", "--discount", 1, "--json"
    )
    assert result.json["values"]["a"] == 1
    assert mdp.solve(TableFile(path, sheet="Process"), discount=1).value_array[0] == 2


def test_one_of_several_tables_in_a_file():
    with pytest.raises(InputError, match=r"""1, 'Males' from row 3; 2, 'Females' from row 8.*table = "2\""""):
        read_mortality(file(TWO_TABLES))
    assert [read_mortality(file(TWO_TABLES), table=table).q[0] for table in (1, 2, "Males", "females")] == [
        0.03,
        0.02,
    ] * 2


def test_the_first_of_a_publishers_tables_of_returns_is_read_and_said_to_be():
    table = "\nAverage {} Weighted Returns\n,Food\n19260701,{}\n19260702,0.5\n"
    text = table.format("Value", 1) + table.format("Equal", 2)
    with pytest.warns(InputWarning, match=r"read the first table.*--table"):
        assert read(text, returns="Food", percent=True)[1][0] == pytest.approx(1.01)
    assert read(text, returns="Food", percent=True, table="equal")[1][0] == pytest.approx(1.02)


def test_downloads_that_overlap_are_one_table():
    with pytest.warns(InputWarning, match="counted once"):
        assert read(PRICES + "date,close\n2020-01-06,12\n2020-01-07,13\n")[1] == [10, 11, 12, 13]


@pytest.mark.parametrize("corner", [(1_048_575, 30), (1_048_575, 16_383)])
def test_a_stray_space_in_a_workbook_costs_nothing(tmp_path, corner):
    with xlsxwriter.Workbook(tmp_path / "block.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["policy_id", "age", "sex", "account_value"])
        sheet.write_row(1, 0, ["A", 60, "M", 12.5])
        sheet.write(*corner, " ")
    # Laid out cell by cell, the second sheet would take half a terabyte.
    assert va.read_policies(tmp_path / "block.xlsx", BASIS).terms["account_value"].tolist() == [12.5]


@pytest.mark.parametrize("style", ["%m/%d/%Y", "%d/%m/%Y"])
def test_treasury_dates_early_in_a_month(style):
    rows = "".join(f"{datetime.date(2025, 3, day):{style}},4,{day}\n" for day in (7, 6, 5))
    assert "2025-03-07" in read_curve(file("Date,1 Mo,10 Yr\n" + rows), "2025-03-07").name
    assert "2025-03-07" in read_curve(file("Date,1 Mo,10 Yr\n03/07/2025,4,4\n")).name


def test_a_curve_in_basis_points():
    assert read_curve(file("term,Spot (bps)\n1,5\n")).rates == pytest.approx([np.log(1.0005)])


def test_a_column_of_remarks_is_no_curve():
    assert read_curve(file("term,rate,Remarks\n1,0.03,estimate\n5,0.03,\n")).rates == pytest.approx([np.log(1.03)] * 2)


@pytest.mark.filterwarnings("ignore:.*If that is a split")
def test_eiopas_and_shillers_own_workbooks(real_data):
    path = real_data / "curves/EIOPA_RFR_20251130_Term_Structures.xlsx"
    terms = np.array([1, 10, 30])
    plain, adjusted = (read_curve(path, column="Euro", sheet=sheet) for sheet in (None, "RFR_spot_with_VA"))
    assert np.expm1(-plain.log_discount(terms) / terms) == pytest.approx([0.0204, 0.02686, 0.03103])
    assert adjusted.rates[0] > plain.rates[0]
    with pytest.warns(InputWarning, match="make no whole year"):
        assert read_history(real_data / "returns/shiller_ie_data_2025.xls").years == range(1871, 2025)
    prices = trade.read_prices(real_data / "returns/shiller_ie_data.xls", column="P")
    assert (prices.label(9), prices.close[0, 0], prices.bars_per_year) == ("1871-10-31", 4.44, 12)


@pytest.mark.parametrize(("volatility", "rate"), [(0.14, 0.02), (0.18, 0.03), (0.22, 0.05)])
def test_a_scenario_folders_step_is_checked_against_its_growth(tmp_path, volatility, rate):
    def folder(step):
        basis = va.Basis(step=step, years=20, market={"rate": rate, "equity_volatility": volatility})
        growth = va.gather(va.scenarios(basis, 30, real_world=True)).growth.transpose(1, 2, 0)
        for name, factors in zip(("US", "FIXED", "MONEY"), growth, strict=True):
            np.savetxt(tmp_path / f"{name}.csv.gz", np.insert(factors.cumprod(axis=1), 0, 1, axis=1), delimiter=",")
        return tmp_path

    assert read_scenarios(folder("month"), 0.25, market=BASIS.market).steps == 80
    with pytest.raises(InputError, match=r'step = "month" gives equity .*, and step = "quarter" gives'):
        read_scenarios(folder("quarter"), 0.25, market=BASIS.market)
    assert read_scenarios(tmp_path, 0.25, ScenarioLayout(step="quarter"), BASIS.market).steps == 80


@pytest.mark.parametrize("last", ["", "Total,,,1\n", "Extracted on 2024-01-01,,,\n", "Total 7,60,M,1.5\n"])
@pytest.mark.filterwarnings("ignore:.*(left out 'Total'|taken for notes)")
def test_a_long_file_reads_as_a_short_one_does(last):
    def block(count):
        rows = "".join(f"{number:07},60.10,M,{number}.25\n" for number in range(count))
        return va.read_policies(file("Title\n\npolicy_id,age,sex,account_value\n" + rows + last), BASIS)

    short, long = block(5), block(50_000)
    assert (long.ids[:5].tolist(), len(long) - 50_000) == (short.ids[:5].tolist(), len(short) - 5)
    assert np.array_equal(long.terms["account_value"][:50_000], np.arange(50_000) + 0.25)
    assert long.table.row_numbers[49_999] == 50_003


@pytest.mark.parametrize(
    ("header", "traded"),
    [
        ("1. open,2. high,3. low,4. close,5. adjusted close", 4),
        ("open_price,high_price,low_price,close_price,adjusted_close", 4),
        ("Open (USD),High (USD),Low (USD),Close (USD),Volume (shares)", 3),
        ("Adjusted Open,Adjusted High,Adjusted Low,Adjusted Close,Adjusted Volume", 3),
        ("Open Price,High Price,Low Price,Close Price,Average Price", 3),
        ("Last,Day High,Day Low,Total Volume,Close of the previous day", 0),
        ("Price,Close Prev,Volume Prev,Volume BTC,Volume USD", 0),
        ("LOW Last,LOW High,LOW Low,LOW Open,signal", 0),
        ("SPY Open,SPY High,SPY Close,SPY Adjusted Close,SPY Volume", 3),
    ],
)
def test_words_beside_a_field_are_not_always_a_ticker(header, traded):
    rows = np.array([[10, 12, 9, 11, 8], [11, 13, 10, 12, 9]])
    body = "".join(f"2020-01-0{2 + day},{','.join(map(str, row))}\n" for day, row in enumerate(rows))
    assert read(f"Date,{header}\n{body}")[1] == rows[:, traded].tolist()


@pytest.mark.parametrize(
    "header",
    [
        ",LOW US Equity,HD US Equity\n,Last Price,Last Price\nDates,PX_LAST,PX_LAST",
        "Date,LOW Price,HD Price",
        "Date,ACME,S&P 500 Index",
        "Date,T. Rowe Price,Apple",
    ],
)
def test_a_wide_table_is_refused_whatever_its_assets_are_called(header):
    with pytest.raises(InputError, match="several"):
        read(header + "\n2020-01-02,10,3000\n2020-01-03,11,3100\n")


@pytest.mark.parametrize(
    "text",
    [
        "name,date,close\nA,2020-01-02,10\nB,2020-01-03,70\nA,2020-01-06,11\nB,2020-01-07,71\n",
        "name,date,close\nA,2020-01-02,10\n,2020-01-03,11\nB,2020-01-06,70\n,2020-01-07,71\n",
        "Fund,date,return\nA,2020-01-02,0.01\nB,2020-01-03,0.02\n",
        "code,date,close\n7203,2020-01-02,10\n6758,2020-01-03,11\n",
    ],
)
def test_a_long_table_is_refused_however_its_assets_take_turns(text):
    with pytest.raises(InputError, match="several assets"):
        read(text)


@pytest.mark.parametrize("count", [20, 40_000])
def test_a_neighbour_proves_the_decimal_mark_in_a_file_of_any_length(count):
    days = pd.date_range("1900-01-01", periods=count).astype(str)
    assert set(read("Date;Close;Open;Note\n" + "".join(f"{day};1,100;1100.25;a note\n" for day in days))[1]) == {1100}


def test_neither_an_id_nor_a_semicolon_makes_a_point_a_decimal_mark():
    with pytest.raises(InputError, match="--decimal"):
        read("Datum;Hoch;Schluss\n22.01.2024;16.900;16.800\n23.01.2024;16.950;16.700\n")
    with pytest.raises(InputError, match="--decimal"):
        va.read_policies(file("policy_id;age;sex;account_value\n10.1;60;M;100.000\n"), BASIS)


def test_a_subtotal_is_known_by_its_sum_and_an_id_with_a_number_is_no_total():
    rows = "policy_id,age,sex,account_value\nSUM 1,60,,5\nA,60,M,7\nB,61,M,9\nSubtotal,60.5,M,16\n"
    with pytest.warns(InputWarning, match="row 5: left out 'Subtotal'"):
        assert len(va.read_policies(file(rows), BASIS.replace(defaults={"sex": "F"}))) == 3


def test_numbered_pages_of_prices_are_one_table():
    text = f"Price history\n{PRICES}Page 1 of 2\ndate,close\n2020-01-07,13\n"
    assert read(text)[1] == [10, 11, 12, 13]


def test_a_footer_under_a_policy_is_no_state():
    policy = mdp.process_file.read_policy(file("state,action\na,x\n-,-\nEnd of report,\nSource: a model\n"))
    assert list(policy) == ["a", "-"]


def test_a_sheet_that_is_not_there_is_never_made_up_for():
    with pytest.raises(InputError, match="has no sheet 'B'"):
        read(workbook_bytes({"A": {"date": ["2020-01-02", "2020-01-03"], "close": [1, 2]}}), sheet="B")
