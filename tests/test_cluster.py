import logging
import os
import signal
import socket

import distributed
import numpy as np
import pytest

from riskpath import cluster, proxy, trade, va
from riskpath.errors import InputError
from riskpath.va import engine

BASIS = va.example_basis().replace(step="year", years=8)
pytestmark = pytest.mark.filterwarnings("ignore:The horizon of")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def block():
    return va.sample_block(2500, BASIS)


def test_on_a_cluster(client, block, monkeypatch, riskpath):
    sent, scatter, workers = [], client.scatter, va.Workers(executor=client)
    monkeypatch.setattr(
        client, "scatter", lambda data, **options: sent.append(len(data[0])) or scatter(data, **options)
    )
    assert va.greeks(block, BASIS, paths=32, workers=workers).table() == va.greeks(block, BASIS, paths=32).table()
    runs, blocks = (len([size for size in sent if (size > 2500 * 100) == large]) for large in (False, True))
    assert blocks <= 4 < runs / 2

    command = "va", "value", "--paths", 300, "--per-policy", "--json"
    assert (
        riskpath(*command, "--cluster", client.scheduler.address).json["per_policy"]
        == riskpath(*command).json["per_policy"]
    )

    prices, vary = trade.random_walk(600), {"lags": [1, 2, 3]}
    assert (
        trade.sweep(prices, vary, method="forecast", workers=workers).table()
        == trade.sweep(prices, vary, method="forecast").table()
    )

    model = __file__.replace("test_cluster.py", "proxy/stored/proxy-format-1.safetensors")
    far, near = (proxy.nested(model, years=[1], outer=64, inner=4, workers=each).table() for each in (workers, None))
    assert far == {name: pytest.approx(column, rel=1e-12, nan_ok=True) for name, column in near.items()}

    def kill_one(done, total, figures):
        if done == 2:
            os.kill(next(iter(client.run(os.getpid).values())), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    before = set(client.nthreads())
    hurt = va.value(block, BASIS, paths=30_000, workers=va.Workers(progress=kill_one, executor=client))
    assert np.array_equal(hurt.present_values, va.value(block, BASIS, paths=30_000).present_values)
    assert not before <= set(client.nthreads())

    monkeypatch.setattr(cluster, "__version__", "0.0.1")
    with pytest.raises(InputError, match=r"worker tcp.*: has riskpath .*, and this is 0\.0\.1"):
        va.Workers(executor=client)


def test_a_scheduler_that_does_not_answer(riskpath, monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = riskpath("va", "value", "--cluster", f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert (result.code, "no scheduler answered" in result.err) == (2, True)


@pytest.mark.parametrize("per_policy", [False, True])
def test_an_interrupted_projection_resumes(per_policy, block, tmp_path, monkeypatch):
    def interrupt(done, total, figures):
        if done == 3:
            raise KeyboardInterrupt

    def value(chosen=block, progress=None, **options):
        workers = va.Workers(1, progress, checkpoint=tmp_path / "chunks")
        return va.value(chosen, BASIS, paths=20_000, per_policy=per_policy, workers=workers, **options)

    calls, project = [], engine.project_chunk
    monkeypatch.setattr(engine, "project_chunk", lambda *arguments: calls.append(1) or project(*arguments))
    whole, needed = va.value(block, BASIS, paths=20_000, per_policy=per_policy), len(calls)
    with pytest.raises(KeyboardInterrupt):
        value(progress=interrupt)
    calls.clear()
    resumed = value()
    assert len(calls) == needed - 3
    assert (resumed.value, list(resumed.table()["value"])) == (whole.value, list(whole.table()["value"]))
    for changed in ({"seed": 1}, {"chosen": block.with_terms(rider_fee=0.02)}):
        with pytest.raises(InputError, match="other inputs"):
            value(**changed)
