"""Forest plots of one exposure's effect, and that of several regressions side by side."""

from __future__ import annotations

from dataclasses import dataclass, field

from reportgen.results.report import Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Figure, Table
from reportgen.site.charts.chart import Chart
from reportgen.site.charts.ranking import Mark
from reportgen.site.figures.intervals import effect_chart
from reportgen.site.findings.effects import per_step
from reportgen.site.question.fits import Fit, effect_heading, p_text
from reportgen.site.wording import count_text


@dataclass(frozen=True)
class Line:
    """One with no fit heads those that follow."""

    label: str
    fit: Fit | None = None
    effect: Row = field(default_factory=Row)
    text: str = ""
    summary: bool = False


def exposure_chart(outcome: Variable, lines: list[Line], compared: str) -> Chart | None:
    texts = [line.fit.text(line.effect) if line.fit else line.text for line in lines]
    marks = [
        Mark(i, *per_step(line.effect, outcome, line.effect.step), tip=f"{line.label}\n{text}", summary=line.summary)
        for i, (line, text) in enumerate(zip(lines, texts, strict=True))
        if line.effect.estimate is not None
    ]
    if not marks:
        return None
    step = compared if compared.startswith("per ") or not compared else f"for {compared}"
    headings = [i for i, line in enumerate(lines) if not line.fit or line.summary]
    return effect_chart(outcome, [line.label for line in lines], marks, step, texts=texts, headings=headings)


def side_by_side(fits: list[Fit], exposure: Variable) -> Figure | None:
    """Where there is more to compare than one regression with the crude effect."""
    if len(fits) < 2 and not (fits and fits[0].imputed):
        return None
    outcome, named = fits[0].outcome, {"Crude": fits[0].crude}
    for fit in fits:
        for each in fit.versions:
            if each.adjusted or each.imputed:
                named[fit.model + f", {each.basis.lower()}" * fit.imputed] = each
    compared = list(dict.fromkeys(text for fit in named.values() for text in fit.effects(exposure)))
    lines, rows = [], []
    for text in compared:
        lines += [Line(text)] if len(compared) > 1 else []
        for name, fit in named.items():
            if effect := fit.effects(exposure).get(text):
                lines.append(Line(name, fit, effect))
                sized = fit.rows(feature=exposure.name).first
                n = count_text(sized)
                rows.append([name, fit.allowing_for(exposure) or "Nothing", text, n, fit.text(effect), p_text(effect)])
    if not (chart := exposure_chart(outcome, lines, compared[0] if len(compared) == 1 else "")):
        return None
    table = Table(["Regression", "Adjusted for", "Comparison", "n", effect_heading(outcome), "p"], rows, text=[1, 2])
    adjustments = (f"“{fit.model}” allows for {fit.allowing_for(exposure, 12) or 'nothing else'}" for fit in fits)
    guide = formats.sentences("Bars are 95% intervals.", *map(formats.ended, adjustments))
    return Figure(
        f"The association of {exposure.label} with {outcome.label}, in each analysis",
        chart,
        guide,
        table,
        "regressions",
    )
