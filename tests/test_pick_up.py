import subprocess
import sys

import pytest

from riskpath import mdp, retire, trade, va


@pytest.mark.parametrize(
    ("missing", "extra", "code"),
    [
        ("fastapi", "web", "from riskpath.cli import main; main(['serve'])"),
        (
            "distributed",
            "cluster",
            "from riskpath.cli import main; main(['va', 'value', '--cluster', 'tcp://127.0.0.1:1'])",
        ),
        ("gymnasium", "gym", "import riskpath.envs"),
    ],
)
def test_a_missing_extra_names_its_install_command(missing, extra, code):
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.modules['{missing}'] = None; {code}"], capture_output=True, text=True
    )
    assert f"pip install 'riskpath[{extra}]'" in done.stderr
    assert extra == "gym" or (done.returncode, "Traceback" in done.stderr) == (2, False)


def test_help_imports_nothing_heavy():
    code = "import sys, riskpath.cli; print(*{'numpy', 'pandas', 'jax', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip() == ""


def test_results_print_in_a_few_lines_and_plot():
    basis = va.example_basis().replace(step="year")
    results = {
        "spend_now": retire.advise(retire.example()),
        "standard_error": va.value(va.sample_block(10, basis), basis, paths=32),
        "premium": mdp.multistate.reserves(mdp.multistate.example_model()),
        "skill.found": trade.walk_forward(trade.random_walk(300), method="forecast"),
    }
    for figure, result in results.items():
        assert figure in repr(result)
        assert len(repr(result).splitlines()) < 20
        assert result.plot().data
