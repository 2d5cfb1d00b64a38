"""Mortality laws and tables, and the annuities that follow from them."""

from riskpath.life.mortality import Makeham, Mortality, Sex
from riskpath.life.table import LAST_AGE, LifeTable
from riskpath.life.table_file import read_mortality

__all__ = ["LAST_AGE", "LifeTable", "Makeham", "Mortality", "Sex", "read_mortality"]
