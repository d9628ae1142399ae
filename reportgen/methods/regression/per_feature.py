"""The method of one regression per feature, for the kinds of outcome that have only one way to fit it."""

from __future__ import annotations

from reportgen.errors import quoted
from reportgen.methods.contract import Method, observational
from reportgen.methods.regression.associations import associations, check_adjusters
from reportgen.study.settings import Names, Section

ERRORS = (
    "Where rows had weights, clusters or repeated ids, standard errors were the sandwich's, with Student's t on one "
    "degree of freedom fewer than the clusters. The q-values control the false discovery rate across features "
    "(Benjamini-Hochberg)."
)


class Options(Section):
    adjust: Names = []  # noqa: RUF012
    """Features to adjust for. Each feature then gets an adjusted row beside its crude one."""


def per_feature(name: str, title: str, regression: str, citation: str, remark: str = "") -> Method:
    """It runs for the kinds whose `effects_table` is `name`."""

    def describe(options: Options) -> str:
        sentences = [f"{title} came from one {regression}, on the rows where it was measured, with 95% intervals."]
        if options.adjust:
            sentences.append(f"Adjusted {title.lower()} came from models that also held {quoted(options.adjust, 100)}.")
        return " ".join(filter(None, [*sentences, remark, ERRORS]))

    return Method(
        name=name,
        title=title,
        citation=citation,
        run=lambda context, options: associations(name, context.gate, options.adjust),
        tables={name: "ranking", f"{name}_pairs": "other"},
        describe=describe,
        options=Options,
        applies=lambda context: observational(context) and context.data.outcome.kind.effects_table == name,
        weights=True,
        check=lambda data, options: check_adjusters(data, options.adjust, name),
    )
