"""What `analyze` and `load` return."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.releases.store.archive import read_results
from reportgen.releases.store.publish import publish
from reportgen.results.gated import Results

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd


class Analysis(Results):
    """A study's results, which can also be drawn and written."""

    def chart(
        self,
        name: str,
        feature: str | None = None,
        outcome: str | None = None,
        model: str | None = None,
        number: int = 1,
    ) -> alt.TopLevelMixin:
        """A method's chart. The outcome and model default to the first. `number` picks one of several."""
        from reportgen.site.notebook import chart

        return chart(self, name, feature, outcome, model, number)

    def charts(self, feature: str | None = None) -> pd.DataFrame:
        """The site's charts, or those of one feature's page: the arguments of `chart` for each, and its title."""
        from reportgen.site.notebook import charts

        return charts(self, feature)

    def write_site(self, out: str | Path = "site", release: str | None = None) -> Path:
        """Write the report into the site folder `out`, and return the page to open."""
        return publish(self, Path(out), release)

    def _repr_html_(self) -> str:
        from reportgen.site.notebook import display

        return display(self)


def load(path: str | Path) -> Analysis:
    """The results in a release's folder or zip. Its pages are not needed, and are never read."""
    return Analysis(**vars(read_results(path)))
