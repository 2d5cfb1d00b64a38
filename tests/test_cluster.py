import logging
import os
import signal
import socket
import time
from contextlib import contextmanager
from dataclasses import replace

import dask
import distributed
import numpy as np
import pandas as pd
import pytest

from riskpath import cluster, proxy, trade, va
from riskpath.errors import InputError
from riskpath.va import engine

BASIS = va.example_basis().replace(step="year", years=8)
pytestmark = pytest.mark.filterwarnings("ignore:The horizon of")


@contextmanager
def local_client(workers):
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with (
        # Otherwise a worker that is down again 15 seconds after it was first killed is never replaced.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(workers, host="127.0.0.1", **options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with local_client(workers=2) as client:
        yield client


@pytest.fixture(scope="module")
def block():
    return va.sample_block(2500, BASIS)


@pytest.mark.filterwarnings("ignore:this proxy learned the engine")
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
    pd.testing.assert_frame_equal(pd.DataFrame(far), pd.DataFrame(near), rtol=1e-12, atol=1e-12)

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


def kill(client, addresses):
    """Returns once the scheduler has noticed. Each worker's nanny then starts another."""
    for process in client.run(os.getpid, workers=list(addresses)).values():
        os.kill(process, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
    while set(addresses) & set(client.nthreads()):
        time.sleep(0.05)


def keep_one_copy(client):
    """As Dask's memory manager does by itself. Returns a worker that then holds some data alone."""
    holders = client.who_has()
    client.replicate([distributed.Future(key, client) for key in holders if key.startswith("bytes")], n=1)
    return next(workers[0] for key, workers in client.who_has().items() if key.startswith("bytes") and workers)


@pytest.mark.parametrize("lost", ["the holder", "all"])
@pytest.mark.parametrize("during", [False, True])
def test_workers_that_hold_the_data_can_be_lost(client, lost, during):
    numbers = np.random.default_rng(0).random((40, 1000))
    client.wait_for_workers(2)

    def lose():
        kill(client, client.nthreads() if lost == "all" else [keep_one_copy(client)])

    def row_sums(each):
        return [total for _, total in each.map(lambda row: numbers[row].sum(), range(len(numbers)))]

    workers = va.Workers(executor=client)
    expected = [row.sum() for row in numbers]
    assert row_sums(workers) == expected
    if during:
        assert row_sums(replace(workers, progress=lambda done, *_: done == 3 and lose())) == expected
    else:
        lose()
    assert row_sums(workers) == expected


@pytest.mark.slow
def test_a_block_is_valued_again_after_every_worker_is_replaced(client, block):
    workers = va.Workers(executor=client)
    expected = va.value(block, BASIS, paths=256).value
    for replace_all in (lambda: kill(client, client.nthreads()), client.restart):
        assert va.value(block, BASIS, paths=256, workers=workers).value == expected
        replace_all()
    assert va.value(block, BASIS, paths=256, workers=workers).value == expected


def test_a_cluster_that_loses_its_last_worker_is_an_error(monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT", 1)
    monkeypatch.setattr(cluster, "REPLACEMENT_TIMEOUT", 1)
    with local_client(workers=1) as client:
        workers = va.Workers(progress=lambda *_: client.cluster.scale(0), executor=client)
        with pytest.raises(InputError, match="no workers"):
            list(workers.map(time.sleep, [0.05] * 1000))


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
