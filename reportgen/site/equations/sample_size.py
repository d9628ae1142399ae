"""Whether the data could support a model's parameters, in one sentence."""

from __future__ import annotations

import math

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.findings.models import metric_row
from reportgen.site.wording import marked_count
from reportgen.stats.sample_size import people_for_means, people_for_risks

LEAST_R2, MOST_R2 = 0.005, 0.85


def sample_size_sentence(report: Report, outcome: Variable, model: str) -> str:
    """Empty where Riley's criteria do not apply. The model is expected to fit as well as it did on held-out rows."""
    size = report.rows("coefficients_size", outcome=outcome.name, model=model).first
    loss, r2 = (metric_row(report, outcome, model, metric) for metric in ("log_loss", "r2"))
    risk, label = report.totals(outcome).estimate, report.model_label(model)
    if not (size.n and size.parameters):
        return ""
    if loss.estimate is not None and loss.chance is not None and 0 < (risk or 0) < 1:
        fit = -math.expm1(2 * (loss.estimate - loss.chance))
    elif r2.estimate is not None:
        fit = r2.estimate
    else:
        return ""
    parameters = formats.counted(size.parameters, "parameter")
    if fit < LEAST_R2:
        return (
            f"{label} explains almost nothing on held-out rows, so Riley’s criteria give no size for its {parameters}."
        )
    count, fit = int(size.parameters), min(fit, MOST_R2)
    needed = people_for_risks(count, risk, fit) if loss else people_for_means(count, fit)

    def people(n: float) -> str:
        by = f" by {outcome.horizon}" if outcome.horizon else ""
        return formats.counted(n, "person", "people") + (
            f" (about {formats.count(n * risk)} events{by})" if loss else ""
        )

    verdict = "enough" if size.n >= needed else "too few"
    return (
        f"By Riley’s criteria, the {parameters} of {label} call for {people(needed)}; "
        f"it was fitted on {marked_count(size)}, which is {verdict}."
    )
