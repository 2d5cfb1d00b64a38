"""`retire learn` on households with an exact optimum, and `retire plan` on taxed ones; whole commands."""

import tempfile
from pathlib import Path

from timing import RISKPATH, run

EXAMPLES = Path(__file__).parents[1] / "examples"
COUPLE, TAXED, SINGLE = ((EXAMPLES / f"{name}.toml").read_text() for name in ("couple", "taxed", "pension"))
MARKET = "[market]\nstocks = { mean = 0.05, sd = 0.17 }\nbonds = { mean = 0.015, sd = 0.05 }\n"
FIXED = COUPLE.replace("start = { 65 = 26_000, 67 = 30_000, 70 = 37_200 }", "amount = 30_000\nfrom_age = 67")
ACCOUNTS = "[accounts]\ntaxable = 200_000\nbasis = 120_000\ndeferred = 700_000\n"
BRACKETS = (
    "[tax]\nbrackets = [[25_000, 0.12], [70_000, 0.22], [150_000, 0.32]]\nsurvivor_brackets = [[12_500, 0.12], "
    "[35_000, 0.22], [75_000, 0.32]]\n"
)
JOBS = [
    ("plan", "one person", SINGLE),
    ("plan", "a couple", FIXED),
    ("plan", "a couple with annuities", FIXED + "[annuity]\nrate = 0.01\nload = 0.08"),
    ("learn", "a couple", FIXED),
    (
        "learn",
        "annuities",
        f"age = 68\nwealth = 600_000\nincome = 18_000\nrisk_aversion = 4\n{MARKET}[annuity]\nrate = 0.015\nload = 0.1",
    ),
    (
        "learn",
        "flat tax",
        f"age = 58\nrisk_aversion = 6\n{MARKET}{ACCOUNTS}[tax]\nbrackets = [[0, 0.3]]\n"
        'required_distributions = "irs"\n[[income]]\namount = 25_000\nfrom_age = 67',
    ),
    (
        "learn",
        "no tax, essential",
        f"age = 63\nincome = 14_000\nessential = 32_000\nrisk_aversion = 2\n{MARKET}{ACCOUNTS}",
    ),
    ("plan", "the taxed example", TAXED),
    ("plan", "a taxed couple", f'{COUPLE}{ACCOUNTS}{BRACKETS}gains_rate = 0.15\nrequired_distributions = "irs"'),
    (
        "plan",
        "a taxed saver",
        f"age = 52\nbequest = 5\nbequest_threshold = 20_000\n{MARKET}{ACCOUNTS}[tax]\nbrackets = [[13_000, 0.2], "
        "[50_000, 0.4]]\ngains_rate = 0.2\ncontribution_limit = 20_000\n[[income]]\namount = 80_000\nto_age = "
        "61\nearned = true\n[[income]]\namount = 12_000\nfrom_age = 67",
    ),
]

with tempfile.TemporaryDirectory() as folder:
    for command, name, text in JOBS:
        Path(folder, "plan.toml").write_text(text)
        seconds, found = run([*RISKPATH, "retire", command, f"{folder}/plan.toml", "--json"])
        score = ""
        if gain := found.get("gain_over_best_rule"):
            score = f"gain {gain['value']:+.2%} from {gain['confidence_interval'][0]:+.2%}"
        elif command == "learn":
            score = f"{found['efficiency']:.3%}, spending {found['spend_now'] / found['optimal_spend_now'] - 1:+.2%}"
        print(f"{command}, {name}: {seconds:.1f} s {score}", flush=True)
