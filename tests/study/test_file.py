import jsonschema
import pytest
import tomli_w

from reportgen.errors import InputError
from reportgen.pipeline.selection import check_methods, selected, study_schema
from reportgen.study.file import load_study

MINIMAL = '[data]\npath = "t.csv"\n[[outcomes]]\ncolumn = "y"\n'


def load(tmp_path, text, name="trial.toml"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    study = load_study(tmp_path / name)
    check_methods(study)
    return study


def test_a_study_is_named_after_its_file_or_its_folder(tmp_path):
    assert load(tmp_path, MINIMAL).name == "trial"
    assert load(tmp_path, MINIMAL, "study.toml").name == tmp_path.name
    assert load_study(tmp_path).folder == tmp_path.resolve()


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = 'title = "Décès à l’hôpital"\n' + MINIMAL
    assert load(tmp_path, text.replace("\n", "\r\n").encode("utf-8-sig")) == load(tmp_path, text)


def test_the_gate_is_on_unless_the_rows_are_runs(tmp_path):
    assert load(tmp_path, MINIMAL).min_cell == 5
    assert load(tmp_path, MINIMAL.replace("[data]", '[data]\ndesign = "factorial"')).min_cell == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('titel = "x"\n' + MINIMAL, 'unknown key "titel". Did you mean "title"?'),
        (MINIMAL.replace("path", "paht"), 'unknown key "data.paht". Did you mean "path"?'),
        (MINIMAL + "evnt = 1\n", 'unknown key "outcomes[1].evnt". Did you mean "event"?'),
        (MINIMAL + "[features.Age]\ncutoff = [2]\n", 'Did you mean "cutoffs"?'),
        (MINIMAL + "[features.a.b]\nunit = 'g'\n", "Quote a column name that has dots"),
        (MINIMAL + "[features.Age]\nrange = [5, 1]\n", "low below high"),
        (MINIMAL + '[[models]]\nkind = "randomforest"\n', 'Did you mean "random_forest"?'),
        (MINIMAL + '[[models]]\nname = "mine"\n', "needs a kind"),
        (MINIMAL + '[[models]]\nkind = "knn"\n[[models]]\nkind = "knn"\n', 'both "knn"'),
        (MINIMAL + '[methods]\nskip = ["lme"]\n', 'Did you mean "lime"?'),
        (MINIMAL + "[methods.permutaton]\n", 'Did you mean "permutation"?'),
        (MINIMAL + "[methods.permutation]\nrepeat = 3\n", '"methods.permutation.repeat". Did you mean "repeats"?'),
        (MINIMAL + "[validation]\nfolds = 3\nholdout = 0.2\n", "folds and holdout exclude each other"),
        (MINIMAL + "[privacy]\nmin_cell = 0\n", "privacy.min_cell cannot be 0"),
        (MINIMAL.replace("[[outcomes]]", "[outcomes]"), "Write [[outcomes]]"),
        ('[data]\npath = "t.csv"\n', '"outcomes" is missing'),
        (MINIMAL + "[privacy]\nmin_cell = true\n", "privacy.min_cell: this is not a switch"),
        (MINIMAL + "[features.Age]\nper = true\n", "features.Age.per: this is not a switch"),
        (MINIMAL + "[methods]\nlime = false\n", 'skip = ["lime"]'),
        (MINIMAL + "[methods]\nrun = []\n", "methods.run is empty"),
        (MINIMAL + 'title = "Trial"\n', "belongs at the top"),
        (MINIMAL + 'exclude = ["a"]\n', "belongs under [data]"),
        (MINIMAL + '[[models]]\nkind = "knn"\nn_neighbors = 3\n', "params = { n_neighbors"),
        (MINIMAL + "event = [[1]]\n", "outcomes[1].event[1] cannot be [1]. Give a number"),
        (MINIMAL + '[features]\nAge = "Age in years"\n', "write [features.Age]"),
        (MINIMAL + '[site]\naccent = "red"\n', 'accent = "#'),
        ('models = ["lasso"]\n' + MINIMAL, '[[models]] with kind = "lasso"'),
        ("title = Trial\n" + MINIMAL, "line 1"),
        ("title = 'é'\n".encode("cp1252"), "UTF-8"),
        pytest.param("#" * 1_000_001, "1 MB", id="too large"),
    ],
)
def test_a_mistake_gets_one_message_with_the_file_and_the_fix(tmp_path, text, expected):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert expected in str(caught.value)
    assert "trial.toml" in str(caught.value)


def test_dates_and_numbers_may_stand_for_text(tmp_path):
    data = '[data]\npath = "t.csv"\nmissing = 1900-01-01\nexclude = [2019]\n'
    study = load(tmp_path, data + "[[outcomes]]\ncolumn = 2024\nevent = true\n")
    assert (study.data.missing, study.data.exclude) == (["1900-01-01"], ["2019"])
    assert (study.outcomes[0].column, study.outcomes[0].event) == ("2024", [True])


def test_loco_runs_only_when_asked_for(tmp_path):
    assert "loco" not in selected(load(tmp_path, MINIMAL))
    assert "loco" in selected(load(tmp_path, MINIMAL + "[methods.loco]\n"))
    assert selected(load(tmp_path, MINIMAL + '[methods]\nrun = ["loco", "smd"]\n')) == ["smd", "loco"]


def test_the_schema_accepts_what_the_reader_accepts_and_refuses_a_wrong_option(tmp_path):
    good = {
        "data": {"path": "t.csv"},
        "outcomes": [{"column": "y", "event": 1}],
        "methods": {"permutation": {"repeats": 3}},
    }
    load(tmp_path, tomli_w.dumps(good))
    jsonschema.validate(good, study_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(good | {"methods": {"permutation": {"repeat": 3}}}, study_schema())
