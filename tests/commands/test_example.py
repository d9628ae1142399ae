"""`reportgen example` gives someone who has no clone a study to practise on."""

from pathlib import Path

import pytest

from tests.studies_on_disk import command, contents

STUDIES = Path(__file__).parents[2] / "studies"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", sorted(path.parent.name for path in STUDIES.glob("*/study.toml")))
def test_every_bundled_study_is_offered_and_copied_whole(name, capsys):
    assert command("example", "--help") == 0
    assert name in capsys.readouterr().out
    assert command("example", name) == 0
    assert contents(Path(name)) == {path.name: path.read_bytes() for path in (STUDIES / name).glob("*.*")}


def test_an_edited_copy_is_never_overwritten(capsys):
    assert command("example", "icu") == 0
    Path("icu/study.toml").write_text("mine", encoding="utf-8")
    assert command("example", "icu") == 2
    assert "already exists" in capsys.readouterr().err
    assert Path("icu/study.toml").read_text(encoding="utf-8") == "mine"


def test_an_unknown_name_gets_the_choices(capsys):
    assert command("example", "ICU study") == 2
    assert "gene_drive, icu" in capsys.readouterr().err
    assert not list(Path().iterdir())
