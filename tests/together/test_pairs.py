"""Each pair of a study's options works, or is refused at once with the reason."""

import html
import re

import numpy as np
import pytest

import reportgen
from reportgen.errors import InputError
from reportgen.pipeline.analysis import check_study
from reportgen.results.tables import EFFECTS, SCHEMAS
from reportgen.site.pages import render
from reportgen.study.file import load_study
from tests.together.covering import REFUSED, completed, covering, pairs, possible_pairs
from tests.together.options import LABELS, OPTIONS, OUTCOMES, TOGETHER, write_study

STUDIES = covering()
PYTHON_VALUE = r"\b(nan|NaN|inf|null|True|False(?! alarms)|None(?! adds| of))\b|<NA>|[{}]"
NAME_IN_CODE = r"(?<!chose its own )\b[a-z]+(_[a-z]+)+\b(?!\.csv| = )"
"""But for the names of files, and of an estimator's parameters."""
ESTIMATED = [*EFFECTS, "risk_curves", "survival", "performance", "coefficients"]
"""The methods whose tables must follow weights and clusters, as those of a stated question must."""
EXPLAINERS = ["permutation", "shap", "partial_dependence", "ale", "partial_importance", "lime", "interactions"]
FULL_STUDIES = 7
"""The first few hold most pairs, and every kind of outcome. The rest are quicker without the model's explanations."""
DEAF_TO = {
    "weights": ({"weights": None}, "sampling"),
    "cluster": ({"cluster": None}, "clinic"),
    "order": ({"order": False}, "week"),
    "repeated ids": ({"id": False}, "person"),
}
"""The keys that undo an option, and the column that must then not become a feature."""


def name_of(chosen):
    return "+".join(name for name in OPTIONS if name in chosen)


def test_the_studies_are_few_and_hold_every_pair():
    assert set().union(*map(pairs, STUDIES)) >= possible_pairs()
    assert set().union(*STUDIES[:FULL_STUDIES]) >= set(OUTCOMES)
    assert len(STUDIES) <= 30 < len(possible_pairs()) / 10


@pytest.mark.parametrize("pair", REFUSED, ids="+".join)
def test_a_pair_that_cannot_work_is_refused_before_any_analysis(pair, tmp_path):
    with pytest.raises(InputError, match=REFUSED[pair]):
        check_study(load_study(write_study(tmp_path / "study", completed(pair))), trust_pickle=False)


def test_a_bootstrap_with_no_equation_to_correct_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"bootstrap.* equations"):
        load_study(write_study(tmp_path / "study", {"cohort", "yes/no", "bootstrap"}))


@pytest.mark.parametrize("chosen", STUDIES, ids=name_of)
def test_options_work_together(chosen, tmp_path):
    study = write_study(tmp_path / "study", chosen)
    skipped = [] if chosen in STUDIES[:FULL_STUDIES] else EXPLAINERS
    results = reportgen.analyze(
        study, jobs=1, cache=False, methods=load_study(study).methods.options | {"skip": skipped}
    )
    pages = {path: text_of(page) for path, page in render(results, jobs=1) if path.endswith(".html")}
    faults = [*unheard(results, chosen), *unfit_words(pages), *unsaid(pages["index.html"], chosen)]
    if "round" in chosen:
        faults += unrounded(results)
        faults += re.findall(r"\b[Oo]n (?:the )?\d+ people", pages["index.html"])  # it lacks its ≈
    if "weights" in chosen:
        faults += unmoved(results, study, "weights", "estimate")
    # Within clusters or blocks of time, ids change no interval.
    groupings = [name for name in ("cluster", "order", "repeated ids") if name in chosen and "cohort" in chosen]
    if groupings:
        faults += unmoved(results, study, groupings[0], "ci_low")
    assert not faults, "\n".join(faults)


def unheard(results, chosen):
    for names, option in ({(name,): OPTIONS[name] for name in chosen} | TOGETHER).items():
        if chosen >= set(names) and not option.took_effect(results):
            yield f"{' with '.join(names)} left no rows in {option.shows}"


def unmoved(results, study, option, column):
    """Each kind of row that is the same in a twin of the study, which lacks the option."""
    keys, unused = DEAF_TO[option]
    exclude = [*load_study(study).data.exclude, unused]
    twin = reportgen.analyze(study, jobs=1, cache=False, methods={"run": ESTIMATED}, exclude=exclude, **keys)
    twin.tables.pop("regressions_tests", None)  # its one estimate has too few digits to show a change
    for name, table in twin.tables.items():
        if not name.startswith((*ESTIMATED, "regressions", "summary_by_exposure")) or column not in table:
            continue
        shared = [key for key in SCHEMAS[name].names("key") if key not in ("status", "note")]
        both = results.tables[name].merge(table, on=shared, suffixes=("", "_twin")).dropna(subset=column)
        both["same"] = np.isclose(both[column], both[f"{column}_twin"], rtol=1e-9, atol=0)
        # A rounded figure can hide a change, and so one that is the same tells nothing.
        both = both[~both.same | (both.status == "exact")]
        both["corrected"] = both["metric"].str.endswith("_corrected") if "metric" in both else False
        kinds = [key for key in ("outcome", "model", "imputed", "subgroup", "corrected") if key in both]
        for kind, rows in both.groupby(kinds, dropna=False):
            if rows.same.all():
                yield f"{option} changed no {column} of {name} {kind}"


def unrounded(results):
    for name, table in results.tables.items():
        for column in SCHEMAS[name].names("count"):
            if (table[column].dropna() % 5).any():
                yield f"round left {name}.{column} as it was"


def text_of(page):
    markup = re.sub(r"<(script|style|code|pre)\b.*?</\1>", "", page.decode(), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def unfit_words(pages):
    for path, text in pages.items():
        for match in re.finditer(f"{PYTHON_VALUE}|{NAME_IN_CODE}", text):
            yield f"{path}: {text[max(match.start() - 50, 0) : match.end() + 30]}"


def unsaid(overview, chosen):
    said = {("dictionary",): LABELS["dose"], ("weights",): "weighted", ("regions", "round"): "regions.* are withheld"}
    for names, words in said.items():
        if chosen >= set(names) and not re.search(words, overview, re.I):
            yield f"with {' and '.join(names)}, the overview lacks {words!r}"
