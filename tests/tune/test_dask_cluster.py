"""Tuning on a real Dask scheduler and two workers, all on loopback."""

import json
import socket
import subprocess
import sys
import threading
import time

import pytest

from npu_emu.cli.progress import ProgressBar
from npu_emu.host import cluster as dask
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
            if any(key.startswith("_call") for key in names):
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
    monkeypatch.setattr(dask, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        done = cli("tune", "add.s", "--scheduler", address)
    assert done.returncode == 2
    assert f"cannot reach a Dask scheduler at {address}" in done.stderr


def tune_remotely(scheduler, tmp_path, passes):
    (path := tmp_path / "countdown.s").write_text(COUNTDOWN)
    done = cli("tune", path, "-D", f"PASSES={passes}", "--json", "--scheduler", scheduler.address)
    assert (done.returncode, done.stderr) == (2, "")
    return json.loads(done.stdout)


def after_a_result(monkeypatch, action):
    """Calls `action` once, when the first variant has come back."""
    actions = [action]

    def update(self, done, total, detail):
        if done and actions:
            actions.pop()()

    monkeypatch.setattr(ProgressBar, "update", update)


def hang_up(scheduler):
    """To its clients, this is the scheduler's death."""
    scheduler.stop()
    for stream in scheduler.client_comms.values():
        stream.abort()


@pytest.mark.parametrize("victim", ["workers", "scheduler"])
def test_a_cluster_that_dies_leaves_the_results_so_far(victim, cluster, tmp_path, monkeypatch):
    scheduler, workers = cluster
    monkeypatch.setattr(dask, "RESTART_SECONDS", 0.5)

    def kill():
        for worker in workers.values():
            worker.kill()
        if victim == "scheduler":
            scheduler.loop.add_callback(hang_up, scheduler)

    after_a_result(monkeypatch, kill)
    report = tune_remotely(scheduler, tmp_path, "1,2,3,1000")
    words = "lost all its workers" if victim == "workers" else "lost the scheduler"
    assert words in report["findings"][0]["message"]
    assert report["variants"][0]["rank"] == 1
    assert "before it had run" in report["variants"][-1]["reason"]


def test_an_unfit_worker_is_refused_by_name(cluster, tmp_path):
    scheduler, _ = cluster
    doomed = next(state.address for state in scheduler.workers.values() if state.name == "doomed")
    changes = {
        "import npu_emu; npu_emu.__version__ = '0.0.1'": "has npu-emu 0.0.1",
        "import sys; sys.modules['npu_emu'] = None": "cannot import npu-emu",
    }
    for change, words in changes.items():
        with distributed.Client(scheduler.address, set_as_default=False) as client:
            client.run(exec, change, {}, workers=[doomed])
        report = tune_remotely(scheduler, tmp_path, "1,2")
        assert f"worker doomed at {doomed} {words}" in report["findings"][0]["message"]
        assert [variant["cycles"] for variant in report["variants"]] == [None, None]
