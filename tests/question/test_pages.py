"""What a report of a stated question says, and that it draws."""

import re

import numpy as np
import pytest

import reportgen
from reportgen.commands.init import write_starter
from reportgen.commands.terminal import Terminal
from reportgen.errors import InputError
from reportgen.site.pages import render
from reportgen.study.file import load_study
from tests.browsing import HOSTILE, draw_all
from tests.question.asking import OUTCOMES, ask, cohort, said


def gappy(n=500):
    return cohort(n).assign(age=lambda t: t.age.mask(t.index % 5 == 0))


def test_confounding_is_called_crude_and_goes_with_adjustment():
    frame = cohort(3000, effect=0)
    assert said(ask(frame, terms=[])).startswith(
        "In a crude comparison, treated (“1” vs “0”) is associated with higher odds of died."
    )
    adjusted = said(ask(frame))
    assert adjusted.startswith("After adjustment, there is no clear association between treated and died.")
    assert "does not show that there is none" in adjusted


def test_the_direction_follows_the_reference_level():
    frame = cohort(2000).assign(treated=lambda t: np.where(t.treated, "drug", "placebo"))
    for reference, claim in {
        "placebo": "(drug vs placebo) is associated with higher",
        "drug": "(placebo vs drug) is associated with lower",
    }.items():
        assert claim in said(ask(frame, features={"treated": {"reference": reference}}))


def test_the_answer_names_the_event_and_the_comparison():
    frame = cohort(2000).assign(died=lambda t: np.where(t.died, "yes", "no"))
    assert "lower odds of died = no." in said(ask(frame, outcomes=[{"column": "died", "event": "no"}]))
    assert re.search(
        r"no clear .* odds ratio [^a-z]+ to [^a-z]+ for . vs ., p", said(ask(frame, exposure="sex", terms=[]))
    )


def test_a_small_study_has_too_few_events_to_tell():
    text = said(ask(cohort(45, effect=0), terms=["treated", "age", "sex"]))
    assert "too few events to tell" in text
    assert re.search(r"only \d+ (events|people without the event) for 3 parameters", text)


def test_lost_rows_and_near_twins_are_cautioned_and_imputing_ends_the_first():
    frame = gappy().assign(twin=lambda t: t.age + np.sin(t.index))
    assert "leaves out the 20% who lack a term" in said(ask(frame))
    assert "nearly collinear" in said(ask(frame, terms=["treated", "age", "twin"]))
    imputed = said(ask(frame, impute=3))
    assert "leaves out" not in imputed
    assert re.search(r"rests on 500 people.*imputed.*On the complete rows alone \(400 people", imputed)


def test_regressions_that_disagree_say_so():
    regressions = [{"name": "Age", "terms": ["treated", "age"]}, {"name": "Sex", "terms": ["treated", "sex"]}]
    assert "The verdict depends on the analysis. In “Sex”" in said(ask(cohort(3000, effect=0), regressions=regressions))


def test_subgroups_differ_only_by_the_test_of_interaction():
    frame = cohort(2000)
    assert "no clear sign that the odds ratio differs by sex" in said(ask(frame, subgroups=["sex"]))
    reversed_in_men = frame.assign(treated=frame.treated ^ (frame.sex == "M"))
    assert "The odds ratio differs by sex." in said(ask(reversed_in_men, subgroups=["sex"]))


@pytest.mark.parametrize("kind", OUTCOMES)
def test_every_kind_opens_on_its_question(kind):
    results = ask(gappy(), kind, min_cell=5, splines=["age"], impute=2, subgroups=["ward"])
    page = dict(render(results, jobs=1))["index.html"].decode()
    text = re.sub(r"<script.*?</script>|<[^>]+>", " ", page, flags=re.DOTALL)
    parts = ["The answer", "flow of the cohort", "Characteristics, by", "Crude and adjusted", "(spline)", "Subgroups"]
    assert sorted(parts, key=text.rindex) == parts
    assert re.findall(r"\b(?:nan|None|inf)\b|≈–", text) == []


def test_the_charts_draw_on_a_phone_and_labels_stay_text(tmp_path, visit):
    frame = gappy().assign(ward=lambda t: t.ward.replace("A", HOSTILE))
    labels = {"treated": {"label": HOSTILE}, "age": {"label": f"{HOSTILE}2"}}
    results = ask(frame, splines=["age"], impute=2, subgroups=["ward"], features=labels)
    page = visit(results.write_site(tmp_path), width=390)
    marks = draw_all(page)
    assert len(marks) == 4
    assert min(marks) > 2
    assert f"After adjustment, {HOSTILE} (“1” vs “0”) is associated" in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_init_takes_an_exposure_and_its_example_regression_is_valid(tmp_path):
    cohort()[["treated", "age", "sex", "died"]].to_csv(data := tmp_path / "people.csv", index=False)
    with pytest.raises(InputError, match=r'--exposure.*"treated"'):
        write_starter(data, ["died"], False, tmp_path / "study.toml", exposure="treatd")
    file = write_starter(data, ["died"], False, tmp_path / "study.toml", exposure="treated")
    assert (load_study(file).exposure, load_study(file).regressions) == ("treated", [])
    file.write_text(re.sub(r"# (\[\[regressions|terms =|subgroups =)", r"\1", file.read_text("utf-8")), "utf-8")
    assert load_study(file).regressions[0].terms == ["treated", "age", "sex"]


def test_a_p_value_from_rounded_counts_is_marked_as_they_are():
    frame = cohort(300, effect=0)
    assert re.search(r", p = 0\.\d", said(ask(frame, terms=[], exposure="sex")))
    rounded = ask(frame, terms=[], exposure="sex", subgroups=["treated"], min_cell=5, privacy={"round": True})
    assert re.search(r", p ≈ 0\.\d", said(rounded))
    assert "p = " not in said(rounded)


def test_a_term_is_said_to_have_gaps_only_where_it_has():
    frame = gappy(202)
    frame["died"] = np.where(frame.treated, frame.died, frame.groupby("treated").cumcount() < 6)
    frame.loc[frame.index[(frame.ward == "A") & (frame.died == 1)][3:], "ward"] = "B"  # so that ward is rounded
    results = ask(frame, terms=["treated", "age", "ward"], min_cell=5)
    crude = results.table("regressions").query("feature == 'ward' and not adjusted")
    assert 200 in set(crude.n)
    page = dict(render(results))["index.html"].decode()
    assert re.findall(r"known for ≈?(\d+)", page) in (["161"], ["160"])


@pytest.mark.parametrize("min_cell", [1, 5])
def test_the_author_is_told_how_to_get_an_exact_table_one(min_cell, capsys):
    frame = cohort(137)
    frame["died"] = (frame.groupby("treated").cumcount() >= 4 + frame.treated).astype(int)
    results = ask(frame, terms=[], min_cell=min_cell)
    Terminal().report(results)
    rounded = "rounded" in set(results.table("summary_by_exposure_groups").status)
    assert ("group sizes are rounded" in "".join(capsys.readouterr())) == rounded == (min_cell == 5)


@pytest.mark.parametrize("coded", [True, False])
def test_a_code_of_one_is_named_and_only_a_yes_goes_without_saying(coded):
    frame = cohort(1000)
    frame["treated"] ^= ((frame.sex == "F") & (frame.index % 5 > 0)).astype(int)
    frame["sex"] = (frame.sex == "M").astype(int)
    if not coded:
        frame[["treated", "sex"]] = np.where(frame[["treated", "sex"]], "yes", "no")
    results = ask(frame.assign(died=frame.died | (cohort(1000).treated & (frame.index % 2))), subgroups=["sex"])
    text, page = said(results), dict(render(results, jobs=1))["index.html"].decode()
    assert ("with treated and" in text) != coded
    assert bool(re.search(r"% for “1” and \d+\.?\d*% for “0”", text)) == coded
    assert bool(re.search(r"\) for “0” and .*\) for “1”\. Test of interaction", text)) == coded
    assert not re.search(r">(Yes|No)\b(?! )|Yes vs No", page)
    assert ("Exposed, events" in page) != coded


@pytest.mark.parametrize(("time", "per"), [("years", "per year"), ("years_1000", "per unit of time")])
def test_a_rate_takes_its_unit_from_the_name_of_the_time(time, per):
    frame = cohort()[["treated", "age", "falls", "years"]].rename(columns={"years": time})
    outcomes = [OUTCOMES["count"] | {"time": time}]
    assert per in said(
        reportgen.analyze(
            data=frame, outcomes=outcomes, exposure="treated", methods={"run": ["summary"]}, cache=False, jobs=1
        )
    )
