from pathlib import Path
from types import SimpleNamespace

import pytest

from riskpath import proxy, va

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="session")
def stored():
    """A proxy saved in format 1, with the block and basis that it learned."""
    path = STORED / "proxy-format-1.safetensors"
    return SimpleNamespace(
        path=path, model=proxy.load(path), block=STORED / "block.csv", basis=va.load_basis(STORED / "basis.toml")
    )
