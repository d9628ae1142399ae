import pandas as pd
import psutil
import pytest

from reportgen.pipeline.analysis import analyze_study
from reportgen.study_file import load_study
from tests.studies_on_disk import cohort, write_study


def workers():
    return [child for child in psutil.Process().children() if "popen_loky" in " ".join(child.cmdline())]


@pytest.mark.parametrize("lose_one", [False, True])
def test_processes_give_the_same_numbers_even_if_one_dies_and_none_is_left_behind(tmp_path, monkeypatch, lose_one):
    study = load_study(write_study(tmp_path, cohort(300), models=[{"kind": "gradient_boosting"}, {"kind": "lasso"}]))
    expected, started = analyze_study(study, cache=False, jobs=1), []

    def watch(doing, done, total):
        if done == 2 and not started:
            started.extend(workers())
            for worker in started[:lose_one]:
                worker.kill()

    monkeypatch.setattr("reportgen.pipeline.workers.LONG_WORK", 0)
    found = analyze_study(study, cache=False, jobs=2, progress=watch)
    assert len(started) == 2
    assert psutil.wait_procs(started, timeout=10)[1] == []
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(found.tables[name], table, check_exact=True, obj=name)
