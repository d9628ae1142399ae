import os
import socket
import subprocess
import sys

import pytest

from reportgen.pipeline.analysis import analyze_study
from reportgen.releases.store.publish import publish
from reportgen.study.file import load_study
from tests.studies_on_disk import cohort, command, contents, write_study

distributed = pytest.importorskip("distributed")
MODELS = [{"kind": "gradient_boosting"}, {"kind": "lasso"}]


def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on loopback, each in an empty folder with a cache of its own."""
    port = unused_port()
    address, loopback = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )

    def start(name, *arguments):
        (tmp_path / name).mkdir()
        environment = os.environ | {"REPORTGEN_CACHE": str(tmp_path / name / "cache")}
        line = [sys.executable, "-m", "dask", *arguments, *loopback]
        return subprocess.Popen(line, cwd=tmp_path / name, env=environment, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "scheduler", "--port", str(port))]
    processes += [start(f"worker{i}", "worker", address, "--nthreads", "1", "--no-nanny") for i in range(2)]
    try:
        with distributed.Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_jobs_the_cache_a_cluster_and_a_lost_worker_all_give_the_same_bytes(tmp_path, cluster, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    address, workers = cluster
    study = write_study(tmp_path / "trial", cohort(400), models=MODELS)
    ways = {
        "one": ["--jobs", 1, "--no-cache"],
        "two": ["--jobs", 2],
        "cached": [],
        "dask": ["--scheduler", address, "--no-cache"],
    }
    for name, options in ways.items():
        assert command("build", study, "--out", tmp_path / name, *options) == 0

    def lose_a_worker(doing, done, total):
        if done == 3:
            workers[0].kill()

    results = analyze_study(load_study(study), cache=False, scheduler=address, progress=lose_a_worker)
    publish(results, tmp_path / "lost", None)
    assert workers[0].poll() is not None
    expected = contents(tmp_path / "one")
    for name in ("two", "cached", "dask", "lost"):
        found = contents(tmp_path / name)
        assert [path for path in expected | found if found.get(path) != expected.get(path)] == [], name


def test_an_unreachable_scheduler_is_a_clear_error(tmp_path, capsys):
    study, address = write_study(tmp_path / "trial", cohort()), f"tcp://127.0.0.1:{unused_port()}"
    assert command("build", study, "--out", tmp_path / "site", "--scheduler", address) == 2
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err
    assert not (tmp_path / "site").exists()
