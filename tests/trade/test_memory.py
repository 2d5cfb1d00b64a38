import tracemalloc

import jax
import numpy as np
import pytest

from riskpath import trade
from riskpath.errors import InputError
from riskpath.parallel import Workers
from riskpath.trade import direct, policy, trader
from riskpath.trade.backtest import schedule
from riskpath.trade.memory import MEMORY_LIMIT, memory_needed, within_memory

LARGEST = {"committee": 256, "hidden": 64, "lags": 64}


def network(assets, hidden, members, bars):
    random = np.random.default_rng(0)
    shapes = policy.committee_weights(random, assets, 3, hidden, members)
    weights = {name: random.standard_normal(array.shape, np.float32) for name, array in shapes.items()}
    return weights, random.standard_normal((assets, 3, bars), np.float32)


def test_a_wide_network_answers_in_pieces():
    weights, features = network(1, 64, 64, 8000)
    tracemalloc.start()
    found = policy.drive_in_pieces(weights, features)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    whole_layer = 64 * 64 * 8000 * 4
    assert peak < whole_layer / 2
    assert np.allclose(found[:, ::50], policy.drive(weights, features[..., ::50]), atol=1e-4)


def test_a_wide_networks_gradient_is_the_plain_one_in_less_memory():
    weights, features = network(2, 64, 16, 200)
    features = jax.numpy.asarray(features)
    lean, plain = (
        jax.jit(jax.grad(lambda weights, drive=drive: jax.numpy.sin(drive(weights, features) / 8).mean()))
        .lower(weights)
        .compile()
        for drive in (direct.lean_drive, policy.drive)
    )
    for name, gradient in plain(weights).items():
        assert np.allclose(lean(weights)[name], gradient, atol=1e-6)
    assert lean.memory_analysis().temp_size_in_bytes < plain.memory_analysis().temp_size_in_bytes / 4


def test_a_wide_network_trains_as_a_narrow_one_would(monkeypatch):
    options = {"hidden": 33, "committee": 32, "epochs": 4, "refit": 300}
    wide = trade.walk_forward(trade.artificial_prices(400), **options).trader.fits[0]
    monkeypatch.setattr(direct, "is_wide", lambda _: False)
    jax.clear_caches()
    plain = trade.walk_forward(trade.artificial_prices(400), **options).trader.fits[0]
    assert np.allclose(wide["direct"], plain["direct"], atol=1e-3)


def test_the_largest_trader_of_one_asset_is_allowed():
    prices, settings = trade.random_walk(50_000), trade.Settings(**LARGEST)
    assert memory_needed(prices, settings, schedule(prices, settings, None)) < MEMORY_LIMIT


@pytest.mark.parametrize(
    ("bars", "assets", "options"),
    [(20_000, 50, LARGEST), (3000, 1, LARGEST | {"refit": 1}), (1_500_000, 1, {"committee": 256, "refit": 10**7})],
)
def test_too_much_together_is_refused_before_training(bars, assets, options):
    prices = trade.Prices.of(np.ones((assets, bars)))
    with pytest.raises(InputError, match="GB of memory"):
        trade.walk_forward(prices, **options)


def test_a_sweep_checks_every_setting_first():
    with pytest.raises(InputError, match="committee 256"):
        trade.sweep(trade.Prices.of(np.ones((50, 20_000))), {"committee": [1, 256]}, epochs=5000)


def test_large_jobs_get_fewer_threads():
    assert within_memory(Workers(64), MEMORY_LIMIT // 3).threads == 3
    assert within_memory(Workers(2), MEMORY_LIMIT // 3).threads == 2


def test_a_model_too_large_to_open_is_not_saved(monkeypatch, tmp_path):
    monkeypatch.setattr(trader, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="cannot be opened"):
        trade.walk_forward(trade.random_walk(300), method="forecast").save(tmp_path / "large.safetensors")
