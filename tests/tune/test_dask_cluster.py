"""Tuning on a real Dask scheduler and two workers, all on loopback."""

import json
import socket
import subprocess
import sys
import threading
import time

import pytest

from npu_emu.tuning import executors
from support import cli, need_module

distributed = need_module("distributed")

COUNTDOWN = """
.default PASSES, 1
.kernel k
    li x5, PASSES * 1000000
again: sub x5, x5, 1
    bnez x5, again
    halt
.end
"""
WORKER = """
import asyncio, sys, distributed
async def serve():
    options = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0", dashboard=False, nthreads=1)
    async with distributed.Worker(sys.argv[1], name=sys.argv[2], **options) as worker:
        await worker.finished()
asyncio.run(serve())
"""


@pytest.fixture
def cluster(tmp_path):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        command = [sys.executable, "-P", "-c", WORKER, cluster.scheduler_address]
        workers = {
            name: subprocess.Popen([*command, name], cwd=tmp_path, stderr=subprocess.DEVNULL)
            for name in ("doomed", "spared")
        }
        try:
            with distributed.Client(cluster, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield cluster.scheduler, workers
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


def test_a_worker_killed_midway_loses_no_variant(cluster, tmp_path):
    scheduler, workers = cluster
    (path := tmp_path / "countdown.s").write_text(COUNTDOWN)
    args = "tune", path, "-D", "PASSES=" + ",".join(map(str, range(30, 10, -1))), "--json"
    doomed = next(state for state in scheduler.workers.values() if state.name == "doomed")
    ended, abandoned = threading.Event(), []

    def kill_midway():
        while not ended.is_set() and not abandoned:
            names = [task.key for task in doomed.processing.copy()]
            if any(key.startswith("try_variant") for key in names):
                workers["doomed"].kill()
                abandoned.extend(names)
            time.sleep(0.002)

    killer = threading.Thread(target=kill_midway)
    killer.start()
    try:
        remote = cli(*args, "--scheduler", scheduler.address)
    finally:
        ended.set()
        killer.join()
    assert abandoned
    assert remote.returncode == 0
    variants = json.loads(remote.stdout)["variants"]
    assert [variant["defines"]["PASSES"] for variant in variants] == list(range(11, 31))
    assert variants == json.loads(cli(*args).stdout)["variants"]


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        done = cli("tune", "add.s", "--scheduler", address)
    assert done.returncode == 2
    assert f"cannot reach a Dask scheduler at {address}" in done.stderr
