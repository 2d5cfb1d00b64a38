"""Society of Actuaries tables and improvement scales, from the XTbML files that pymort ships."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.files.packaged import package_file
from riskpath.life.sexes import sex_named_in

# XTbML's content codes. The rest are lapse rates, claim costs, survivor counts and the like.
_MORTALITY_CODES = {"1", "2", "3", "4", "78", "83", "84", "85"}
_SCALE_CODE = "22"


@dataclass(frozen=True, eq=False)
class Rates:
    """Rates by age and, for a two-dimensional scale, by calendar year: `values[age, year]`."""

    name: str
    first_age: int
    first_year: int
    values: Floats
    sex: str | None
    """None where they are for both sexes, or do not say."""

    def at(self, ages: range, years: range) -> Floats:
        """Past its edges a scale repeats its last rate, as the scales' authors direct."""
        rows = np.clip(np.array(ages) - self.first_age, 0, self.values.shape[0] - 1)
        columns = np.clip(np.array(years, dtype=int) - self.first_year, 0, self.values.shape[1] - 1)
        return self.values[rows[:, None], columns]


class _Document(NamedTuple):
    name: str
    sex: str | None
    code: str
    kind: str
    parts: list[ElementTree.Element]


@lru_cache(maxsize=32)
def mortality_table(table_id: int) -> Rates:
    """Of a select-and-ultimate table, the ultimate rates."""
    name, sex, code, kind, parts = _open(table_id, "table")
    if code == _SCALE_CODE:
        raise InputError(f"{name} is an improvement scale. Give it as improvement, beside a table.", "table")
    if code not in _MORTALITY_CODES:
        raise InputError(f"{name} is of the kind {kind!r}, not a table of death rates.", "table")
    by_age = [part for part in parts if _axes(part) == ["Age"]]
    if len(by_age) != 1:
        raise InputError(f"{name} has no single set of rates by age alone.", "table")
    rates = _rates(name, sex, by_age[0], "table")
    if rates.values.min() < 0 or rates.values.max() > 1:
        raise InputError(f"{name} holds values outside 0 to 1, so they are not death rates.", "table")
    return rates


@lru_cache(maxsize=32)
def improvement_scale(scale_id: int) -> Rates:
    name, sex, code, _, parts = _open(scale_id, "improvement")
    if code != _SCALE_CODE or len(parts) != 1 or _axes(parts[0]) not in (["Age"], ["Age", "Year"]):
        raise InputError(f"{name} is not an improvement scale by age, or by age and year.", "improvement")
    rates = _rates(name, sex, parts[0], "improvement")
    if not 0 <= rates.values.mean() < 0.1:
        raise InputError(f"{name} does not state yearly falls in mortality as fractions.", "improvement")
    return rates


def _open(table_id: int, key: str) -> _Document:
    path = package_file("pymort", f"table_xml/t{table_id}.xml")
    if not path.is_file():
        raise InputError(f"there is no Society of Actuaries table with id {table_id}.", key)
    root = ElementTree.parse(path).getroot()
    name = " ".join(root.findtext("ContentClassification/TableName", "").split())
    content = root.findall("ContentClassification/ContentType")[0]
    # Many titles are only a code, such as S1PMA, and then the description says whom the table is for.
    sex = sex_named_in(name, root.findtext("ContentClassification/TableDescription", ""))
    return _Document(f"{name} (SOA {table_id})", sex, content.attrib["tc"], content.text or "", root.findall("Table"))


def _axes(part: ElementTree.Element) -> list[str | None]:
    return [axis.text for axis in part.findall("MetaData/AxisDef/AxisName")]


def _rates(name: str, sex: str | None, part: ElementTree.Element, key: str) -> Rates:
    cells = {
        (int(axis.attrib["t"]), int(y.attrib["t"])) if "t" in axis.attrib else (int(y.attrib["t"]), 0): y.text
        for axis in part.findall("Values/Axis")
        for y in axis.iter("Y")
        if y.text
    }
    ages, years = (range(min(labels), max(labels) + 1) for labels in zip(*cells, strict=True))
    if len(cells) != len(ages) * len(years):
        raise InputError(f"{name} does not give a rate at every age.", key)
    values = np.array([[float(cells[age, year]) for year in years] for age in ages])
    return Rates(name, ages[0], years[0], values, sex)
