import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from riskpath import retire

EXAMPLES = Path(__file__).parents[2] / "examples"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, address):
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda request: request.url.startswith((address, "blob:", "data:")) or faults.append(request.url)
        )
        page.goto(address)
        settled(page)
        yield page
    assert faults == []


def settled(page):
    expect(page.locator("#scores:not(.stale) table").first).to_be_visible()
    return page.locator("#headlines strong").all_inner_texts()


def download(page, label, path):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    started.value.save_as(path)
    return path


def load(page, path):
    with page.expect_response("**/api/plan"):
        page.get_by_label("Load a plan").set_input_files(path)
    return settled(page)


def test_a_partners_accounts_and_a_mortgage_have_fields(page, write, tmp_path):
    text = (
        'age = 66\nexpense = { amount = 9000, to_age = 75, indexed = false }\n[partner]\nage = 78\nsex = "male"\n'
        'accounts.deferred = 1e6\n[tax]\nbrackets = [[0, 0.2]]\nrequired_distributions = "irs"'
    )
    load(page, write("loaded.toml", text))
    expect(page.locator("body")).to_contain_text("required distribution of 45,455")
    expect(page.get_by_label("Partner's own, deferred")).to_have_value("1,000,000")
    plan = retire.load(download(page, "Download the plan", tmp_path / "plan.toml"))
    assert (plan.partner.accounts.deferred, plan.wealth, plan.expense[0].indexed) == (1e6, 1e6, False)


def test_fill_in_change_compare_download_and_reload(page, riskpath, tmp_path):
    page.get_by_label("Your age").fill("67")
    page.get_by_label("Your sex").select_option("female")
    page.get_by_label("Savings", exact=True).fill("$1.2m")
    page.get_by_label("47,000").check()
    first = settled(page)
    page.get_by_role("button", name="Pin this plan").click()
    page.get_by_label("I have a partner").check()
    page.get_by_label("A survivor keeps").fill("50%")
    second = settled(page)
    assert page.locator("#compared tbody tr").first.locator("td").all_inner_texts() == [first[0], second[0]]
    assert first[0] != second[0]

    file = download(page, "Download the plan", tmp_path / "plan.toml")
    command, plan = riskpath("retire", "plan", file, "--json").json, retire.load(file)
    assert (plan.wealth, plan.risk_aversion, plan.income[0].survivor_share) == (1_200_000, 5, 0.5)
    assert second[:2] == [f"{command['spend_now']:,.0f}", f"{command['stock_share_now']:.0%}"]
    expect(page.locator("#scores")).to_contain_text(f"{command['rules']['merton']['efficiency']:.1%}")
    page.get_by_label("Each year, income included").fill("85k")
    ruin = riskpath("retire", "check", file, "--spend", 85_000, "--json").json["ruin_probability"]
    expect(page.locator("#checked strong").first).to_have_text(f"{ruin:.1%}")
    assert second[0] in download(page, "Download the report", tmp_path / "plan.html").read_text("utf-8")
    assert (
        len(pd.read_excel(download(page, "Download a workbook", tmp_path / "plan.xlsx"), None, engine="calamine")) == 3
    )

    page.reload()
    assert settled(page) != second
    assert load(page, file) == second


def test_an_error_stands_beside_its_field_and_keeps_what_was_typed(page):
    amount = page.get_by_label("Amount a year")
    amount.fill("lots")
    expect(amount).to_have_accessible_description("'lots' is not a number.")
    expect(amount).to_have_value("lots")
    amount.fill("30,000")
    settled(page)
    expect(amount).not_to_have_attribute("aria-invalid", "true")


@pytest.mark.parametrize("name", ["article", "couple", "pension"])
def test_a_loaded_plan_loses_nothing(name, page, riskpath):
    assert (
        load(page, EXAMPLES / f"{name}.toml")[0]
        == f"{riskpath('retire', 'plan', EXAMPLES / f'{name}.toml', '--json').json['spend_now']:,.0f}"
    )


def test_names_stay_text_and_uploads_count(page, write, tmp_path):
    before = settled(page)
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Name").fill("<img src=x>=1+1")
    page.get_by_text("Markets and life span").click()
    with page.expect_response("**/api/plan"):
        page.get_by_label("Your own mortality table").set_input_files(
            write("q.csv", "age;q\n" + "".join(f"{age};0,2\n" for age in range(60, 121)))
        )
    expect(page.locator("#headlines strong").first).not_to_have_text(before[0])
    expect(page.locator("#assumptions")).to_contain_text("<img src=x>=1+1")
    assert page.locator("img").count() == 0
    page.get_by_label("Returns, after inflation").select_option("history")
    rows = "".join(f"{year},{0.1 * (year % 3) - 0.05:.2f}\n" for year in range(1990, 2020))
    page.get_by_label("Your own return history").set_input_files(write("history.csv", "year,real return\n" + rows))
    expect(page.locator("#assumptions")).to_contain_text("1990 to 2019")
    assert retire.load(download(page, "Download the plan", tmp_path / "plan.toml")).mortality.q[0] == 0.2


def test_learning_can_be_cancelled_and_never_replaces_a_newer_answer(page):
    before = settled(page)
    page.get_by_text("Needs and wishes").click()
    page.get_by_label("Largest yearly change").fill("5%")
    expect(page.locator("#curve svg").first).to_be_visible(timeout=90_000)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Work it out")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#learning")).to_be_visible()
    page.get_by_label("Largest yearly change").fill("")
    assert settled(page) == before
    expect(page.locator("#learning")).to_be_hidden()


def test_every_field_has_a_label_and_a_phone_needs_no_sideways_scroll(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    settled(page)
    assert page.locator("input, select").evaluate_all("fields => fields.every(field => field.labels.length === 1)")
    assert page.locator("html").evaluate("root => root.scrollWidth") <= 360
