import re
from html.parser import HTMLParser

import pytest

from riskpath import retire
from riskpath.report import retirement as report
from riskpath.report.page import render_page
from riskpath.retire import Plan

NAME = "<b>[red]pension</script>"
PLAN = retire.example().replace(age=90, subsistence=25_000, income={"amount": 20_000, "name": NAME})


class Reader(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(render_page(page))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += "" if self.tags[-1:] in (["script"], ["style"]) else data


@pytest.mark.parametrize(
    ("page", "charts"),
    [
        (lambda: report.plan_page(retire.advise(PLAN)), 3),
        (lambda: report.learning_page(retire.learn(PLAN, "explore", rounds=1)), 4),
        (lambda: report.check_page(retire.check(PLAN, 90_000)), 4),
    ],
)
def test_a_page_is_self_contained_and_keeps_text_as_text(page, charts):
    read = Reader(page())
    assert read.links == ["data:,"]
    assert read.tags.count("script") == 1 + charts
    assert NAME in read.text
    assert "b" not in read.tags
    assert read.text.count("not advice") == 1
    assert not re.search(r"\b(nan|inf|None)\b", read.text.replace("None plans", ""))


def test_the_chart_draws_each_policys_withdrawal_rate():
    lines = {line.name: line for line in retire.compare(Plan(age=60, wealth=1e6, income=20_000)).plot().data}
    assert len(lines) == 8
    assert lines["Best plan"].y[10] == pytest.approx(0.056086, rel=5e-4)
    assert lines["4% rule"].y[10] == pytest.approx(0.04)


@pytest.mark.parametrize("keys", [{"age": 120, "wealth": 5}, {"age": 60, "wealth": 0, "income": 9}])
def test_pages_for_plans_at_the_edge(keys):
    plan = Plan(**keys)
    assert "What to spend" in Reader(report.plan_page(retire.advise(plan))).text
    assert "100.0%" in Reader(report.check_page(retire.check(plan, 10))).text
