import base64
import re

import pytest

from reportgen.study.prose import to_html
from tests.studies_on_disk import cohort, command, contents, write_study

PIXEL = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")


def build(tmp_path, files, **settings):
    study = write_study(tmp_path / "trial", cohort(200), methods={"run": ["odds_ratios"]}, **settings)
    for name, content in files.items():
        (study / name).parent.mkdir(exist_ok=True)
        (study / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    status = command("build", study, "--out", tmp_path / "site")
    release = tmp_path / "site" / "trial" / "latest"
    return {name: data.decode(errors="replace") for name, data in contents(release).items()} if status == 0 else status


def test_an_author_adds_prose_pages_images_a_logo_and_a_colour(tmp_path):
    files = {
        "notes/why.md": "# Why we looked\n\nIt **matters**. <!-- ask about bed 4 -->\n\n![Flow](flow.gif)",
        "notes/flow.gif": PIXEL,
        "protocol.md": "# Protocol\n\n### Eligibility\n\nAdults.",
        "logo.gif": PIXEL,
    }
    look = {"pages": ["protocol.md"], "logo": "logo.gif", "accent": "#7a1f5c"}
    site = build(tmp_path, files, narrative=["notes/why.md"], site=look, features={"age": {"note": "At *admission*."}})
    assert "<h2>Why we looked</h2>" in site["index.html"]
    assert re.search(r'<img[^>]+src="data:image/gif;base64,', site["index.html"])
    assert 'href="../pages/1-protocol.html"' in site["features/age.html"]
    assert "At <em>admission</em>." in site["features/age.html"]
    assert "<h2>Eligibility</h2>" in site["pages/1-protocol.html"]
    assert "--brand: #7a1f5c" in site["assets/report.css"]
    assert 'url("data:image/gif' in site["assets/report.css"]
    assert not any("bed 4" in text for text in site.values())


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        '<img src="x" onerror="alert(1)">',
        "[here](javascript:alert(1))",
        "![plot](https://example.org/plot.png)",
        '<iframe src="https://example.org"></iframe><link rel="stylesheet" href="https://example.org/a.css">',
        '<p style="background: url(https://example.org/a.png)">x</p>',
        '<a href="data:text/html,x">x</a>',
    ],
)
def test_markdown_cannot_run_script_or_load_anything(text):
    assert not re.search(r"<script|onerror|javascript:|example\.org|data:text", to_html(text))


@pytest.mark.parametrize(
    "settings",
    [{"narrative": ["../private.md"]}, {"summary": "![x](../private.gif)"}, {"site": {"logo": "../private.gif"}}],
)
def test_files_come_only_from_the_studys_own_folder(tmp_path, capsys, settings):
    for name in ("private.md", "private.gif"):
        (tmp_path / name).write_bytes(b"private")
    assert build(tmp_path, {}, **settings) == 2
    assert "outside the study's folder" in capsys.readouterr().err


def test_an_author_overrides_one_block_of_a_template(tmp_path):
    own = '{% extends "stock/page.html" %}{% block footer %}<footer>Funded for {{ site.title }}</footer>{% endblock %}'
    site = build(tmp_path, {"look/page.html": own}, title="A & B", site={"templates": "look"})
    assert all("<footer>Funded for A &amp; B</footer>" in site[page] for page in ("index.html", "features/age.html"))
    assert "Main findings" in site["index.html"]


@pytest.mark.parametrize("template", ["{% block %}", "{{ page.titel }}", "{{ page.__class__.__init__.__globals__ }}"])
def test_a_faulty_template_is_bad_input_and_runs_no_code(tmp_path, capsys, template):
    assert build(tmp_path, {"look/page.html": template}, site={"templates": "look"}) == 2
    assert 'A template in "look" fails' in capsys.readouterr().err
