import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest

import reportgen
from reportgen.errors import InputError
from reportgen.pipeline.analysis import analyze_study
from reportgen.runtime.processes import can_fork, side_by_side
from reportgen.study.file import load_study
from tests.studies_on_disk import WITHOUT_MODELS, cohort, command, contents, write_study

MODELS = [{"kind": "gradient_boosting"}, {"kind": "lasso"}]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def assert_same(found, expected):
    assert list(found.tables) == list(expected.tables)
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(found.tables[name], table, check_exact=True, obj=name)


def in_a_new_process(code, *arguments):
    """Threads that other tests have left would forbid forks here."""
    subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True, timeout=300)


@pytest.fixture
def forks(monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux forks")
    monkeypatch.setattr(threading, "enumerate", lambda: [threading.current_thread()])


@pytest.fixture(params=["forks", "threads"])
def way(request, monkeypatch):
    if request.param == "forks":
        request.getfixturevalue("forks")
    else:
        monkeypatch.setattr("reportgen.pipeline.workers.can_fork", lambda: False)
    return request.param


@pytest.mark.parametrize("lose_one", [False, True])
def test_workers_give_the_same_numbers_even_if_one_dies_and_none_is_left_behind(tmp_path, way, lose_one):
    settings = {"models": MODELS, "methods": {"loco": {"top": 2}}, "validation": {"folds": 2}}
    study = load_study(write_study(tmp_path, cohort(300), **settings))
    expected, started = analyze_study(study, cache=False, jobs=1), []
    before = set(multiprocessing.active_children())

    def watch(doing, done, total):
        if done == 2 and not started:
            started.extend(psutil.Process(each.pid) for each in set(multiprocessing.active_children()) - before)
            for worker in started[:lose_one]:
                worker.kill()

    assert_same(analyze_study(study, cache=False, jobs=2, progress=watch), expected)
    assert len(started) == (0 if way == "threads" else 2)
    assert psutil.wait_procs(started, timeout=10)[1] == []


@on_linux
def test_forks_work_after_the_caller_has_used_several_threads(tmp_path):
    """GNU OpenMP hangs in a fork that asks for more than one."""
    kinds = ["gradient_boosting", "xgboost", "lightgbm", "knn"]
    study = write_study(tmp_path, cohort(200), models=[{"kind": kind} for kind in kinds], validation={"folds": 2})
    code = """if True:
        import sys, numpy, reportgen, lightgbm, xgboost, sklearn.ensemble
        from reportgen.runtime.processes import can_fork
        x = numpy.random.default_rng(0).random((3000, 9))
        for model in sklearn.ensemble.HistGradientBoostingRegressor, xgboost.XGBRegressor, lightgbm.LGBMRegressor:
            model().fit(x, x[:, 0]).predict(x)
        for _ in range(2):
            assert can_fork()
            found = reportgen.analyze(sys.argv[1], jobs=2, cache=False, methods={"run": ["permutation"]})
            assert found.table("permutation").model.nunique() == 4
    """
    in_a_new_process(code, study)


def test_nothing_forks_beside_a_thread_that_may_hold_a_lock():
    with ThreadPoolExecutor(1) as pool:
        assert not pool.submit(can_fork).result()
        assert not can_fork()


@on_linux
def test_a_daemon_process_can_build(tmp_path):
    study = write_study(tmp_path, cohort(200), methods=WITHOUT_MODELS)
    code = """if True:
        import multiprocessing, sys, reportgen
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert len(pool.apply(reportgen.analyze, sys.argv[1:], {"jobs": 2, "cache": False}).table("smd")) == 6
    """
    in_a_new_process(code, study)


@on_linux
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_build_leaves_no_process_and_no_traceback(tmp_path, how):
    study = write_study(tmp_path / "trial", cohort(), methods={"loco": {}}, validation={"folds": 20})
    start = "from signal import *; signal(SIGINT, default_int_handler); from reportgen.commands.cli import main; main()"
    line = [sys.executable, "-c", start, "build", study, "--out", tmp_path / "site", "--jobs", "2", "--no-cache"]
    with psutil.Popen(line, stderr=subprocess.PIPE, text=True, start_new_session=True) as build:
        while len(working := [each for each in build.children() if each.cpu_times().user > 0.3]) < 2:
            with pytest.raises(psutil.TimeoutExpired):
                build.wait(0.05)
        (os.killpg if how == signal.SIGINT else os.kill)(build.pid, how)
        assert "Traceback" not in build.communicate(timeout=30)[1]
    left = psutil.wait_procs(working, timeout=5)[1]
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []
    assert not (tmp_path / "site").exists()


@pytest.mark.parametrize("dies", [False, True])
def test_calls_side_by_side_are_each_answered_once_even_if_a_fork_dies(forks, dies):
    here = os.getpid()

    def answer(i):
        if dies and i == 4 and os.getpid() != here:
            os._exit(1)
        return i, os.getpid() == here

    found = dict(answers := list(side_by_side([lambda i=i: answer(i) for i in range(7)], 3)))
    assert sorted(i for i, _ in answers) == list(range(7))
    assert found[0]
    assert found[4] == dies


def test_pages_drawn_in_forks_are_the_same_bytes_and_a_bad_template_is_the_same_error(
    tmp_path, forks, monkeypatch, capsys
):
    monkeypatch.setattr("reportgen.site.drawing.LEAST_SHARE", 2)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    study = write_study(tmp_path / "trial", cohort(), methods=WITHOUT_MODELS, site={"templates": "own"})
    (study / "own").mkdir()
    for jobs in (1, 3):
        assert command("build", study, "--out", tmp_path / str(jobs), "--jobs", jobs) == 0
    assert contents(tmp_path / "1") == contents(tmp_path / "3")
    for page in ("sodium", "ward", "noise"):
        (study / "own" / "page.html").write_text(f"{{{{ page.title != '{page}' or absent }}}}", encoding="utf-8")
        assert command("build", study, "--out", tmp_path / "3", "--jobs", 3) == 2
        assert "'absent' is undefined" in capsys.readouterr().err
    assert contents(tmp_path / "1") == contents(tmp_path / "3")


@on_linux
def test_a_fork_that_is_killed_halfway_through_its_answer_costs_time_only():
    code = """if True:
        import os, multiprocessing.connection
        from reportgen.runtime.processes import side_by_side
        def half(self, message):
            os.write(self.fileno(), bytes(message)[: max(len(message) // 2, 4)])
            if len(message) > 4:
                os._exit(1)
        def answer(here=os.getpid()):
            if os.getpid() != here:
                multiprocessing.connection.Connection._send = half
            return os.getpid() == here
        assert list(side_by_side([answer, answer, answer], 3)) == [True] * 3
    """
    in_a_new_process(code)


@on_linux
def test_nothing_forks_while_an_interrupted_step_is_still_running():
    code = """if True:
        import contextlib, threading
        from reportgen.runtime.processes import can_fork, worker_pool
        go_on = threading.Event()
        with contextlib.suppress(KeyboardInterrupt), worker_pool(2, None, fork=False) as start:
            start(lambda workspace: go_on.wait())
            raise KeyboardInterrupt
        assert not can_fork()
        left = threading.enumerate()[-1]
        go_on.set()
        left.join()
        assert can_fork()
    """
    in_a_new_process(code)


@pytest.mark.parametrize("error", [InputError, SystemExit])
def test_an_error_in_a_step_reaches_the_caller(tmp_path, monkeypatch, error):
    def fail(self, workspace):
        raise error("in a step")

    monkeypatch.setattr("reportgen.pipeline.tasks.MethodTask.__call__", fail)
    study = write_study(tmp_path, cohort(100), methods=WITHOUT_MODELS)
    for fork in (False, can_fork()):
        monkeypatch.setattr("reportgen.pipeline.workers.can_fork", lambda fork=fork: fork)
        with pytest.raises(error, match="in a step"):
            reportgen.analyze(study, jobs=-1 if fork else 2, cache=False)
