"""Results in plain words: one description of each, shown in the terminal or as a page that opens offline."""

from riskpath.report.page import Page, write_page
from riskpath.report.retirement import check_page, learning_page, plan_page

__all__ = ["Page", "check_page", "learning_page", "plan_page", "write_page"]
