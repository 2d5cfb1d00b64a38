"""What Dask adds to a projection: two workers on this machine, beside two threads."""

import logging
import time

import distributed

from riskpath import va
from riskpath.va.kernel import TERMS

if __name__ == "__main__":
    basis = va.example_basis()
    block, chunks = va.sample_block(20_000, basis), []
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "silence_logs": logging.ERROR}
    with distributed.LocalCluster(host="127.0.0.1", **options) as local, distributed.Client(local) as client:
        for name, executor in (("threads", None), ("Dask", client)):
            workers = va.Workers(2, lambda done, total, _: chunks.append(total), executor)
            va.value(va.sample_block(4000, basis), basis, paths=256, workers=workers)
            record = va.value(block, basis, workers=workers).record
            print(
                f"{name}: {record['projection_seconds']:.2f} s for {record['policy_steps']:.3g} policy-steps in "
                f"{chunks[-1]} chunks"
            )
        start = time.perf_counter()
        list(va.Workers(executor=client).map(abs, range(500)))
        print(f"an empty chunk: {(time.perf_counter() - start) / 0.5:.1f} ms; a policy is {TERMS.itemsize} bytes")
