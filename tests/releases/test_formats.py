from pathlib import Path

import pytest

import reportgen
from reportgen.releases.store.manifest import FORMAT
from reportgen.releases.verify import verify_release
from tests.browsing import draw_all


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_release_of_every_format_loads_and_draws(version, tmp_path, visit):
    kept = Path(__file__).with_name(f"format{version}")
    assert verify_release(kept).passed
    overview = reportgen.load(kept).write_site(tmp_path)
    assert "lactate" in visit(overview).locator(".findings").inner_text()
    for name in ("index.html", "models.html", "features/lactate.html"):
        assert min(draw_all(visit(overview.parent / name))) > 0
