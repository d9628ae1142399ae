"""The method of one regression per feature, of which each kind of outcome has its own."""

from __future__ import annotations

from reportgen.data.dataset import Dataset
from reportgen.methods.contract import Method, observational
from reportgen.methods.phrases import Account, Label, listed, robust_errors, sentences
from reportgen.methods.regression.associations import associations, check_adjusters
from reportgen.study.section import Names, Section

Q_VALUES = "The q-values control the false discovery rate across features (Benjamini-Hochberg)."


class Adjusted(Section):
    adjust: Names = []  # noqa: RUF012
    """Features to adjust for. Each feature then gets an adjusted row beside its crude one."""


def adjustment(effects: str, adjust: list[str], label: Label) -> str:
    return f"Adjusted {effects} came from models that also held {listed(map(label, adjust))}." if adjust else ""


def per_feature(name: str, title: str, regression: str, citation: str, remark: str = "") -> Method:
    """It runs for the kinds whose `effects_table` is `name`."""

    def account(options: Adjusted, data: Dataset, label: Label) -> Account:
        censored = any(each.competing is not None for each in data.outcomes if each.kind.effects_table == name)
        return sentences(
            f"{title} came from one {regression}, on the rows where it was measured, with 95% intervals.",
            adjustment(title.lower(), options.adjust, label),
            censored and "Any competing event censored follow-up, so the ratios are cause-specific.",
            remark,
            robust_errors(data),
            Q_VALUES,
        ), citation

    return Method(
        name=name,
        title=title,
        citation=citation,
        run=lambda context, options: associations(name, context.gate, options.adjust),
        tables={name: "ranking", f"{name}_pairs": "other"},
        account=account,
        options=Adjusted,
        applies=lambda context: observational(context) and context.data.outcome.kind.effects_table == name,
        weights=True,
        check=lambda data, options: check_adjusters(data, options.adjust, name),
    )
