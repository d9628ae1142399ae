"""The answer in sentences. The exposure was chosen beforehand, so it is judged by its own p-value."""

from __future__ import annotations

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.findings import verdicts
from reportgen.site.findings.effects import per_step
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.verdicts import LEVEL, NOT_NONE, is_clear
from reportgen.site.question.absolute import absolute_finding
from reportgen.site.question.fits import Fit, exposure_of, in_prose, is_yes_no, p_text, regressions
from reportgen.site.question.subgroups import subgroup_finding
from reportgen.site.wording import words

MOST_LEVELS = 4


def answer(report: Report, outcome: Variable) -> list[Finding]:
    fits, exposure = regressions(report, outcome), exposure_of(report)
    if exposure is None or not fits:
        return [_of_terms(fit) for fit in fits]
    first = fits[0]
    findings = [
        _of_exposure(first, exposure),
        absolute_finding(first, exposure),
        _of_other_fits(fits, exposure),
        subgroup_finding(first),
    ]
    return list(filter(None, findings))


def _of_exposure(fit: Fit, exposure: Variable) -> Finding:
    effects, test, outcome = fit.effects(exposure), fit.term_test(exposure), fit.outcome
    if not any(row.estimate is not None for row in effects.values()):
        notes = [fit.whole.note, *(row.note for row in fit.rows(feature=exposure.name))]
        reason = next(filter(None, notes), "")
        return Finding(f"No estimate can be given for {exposure.label} and {outcome.label}.", reason, topic="answer")
    crude = fit.crude.effects(exposure)
    beside = fit.adjusted and len(crude) == 1 and next(iter(crude.values())).estimate is not None
    detail = formats.sentences(
        f"{formats.capital(fit.adjective)} {estimates_text(fit, exposure)}.",
        test.p_value is not None and not is_clear(test.p_value) and _unclear(fit, list(effects.values())),
        formats.ended(f"The regression allows for {fit.allowing_for(exposure, 12)}")
        if fit.adjusted
        else "Crude means that nothing else is allowed for.",
        fit.size()
        and f"It rests on {fit.size(sentence=True)}{', with missing values imputed' if fit.imputed else ''}.",
        beside and f"The crude figure is {fit.crude.text(next(iter(crude.values())))}.",
    )
    return Finding(_headline(fit, exposure), detail, topic="answer")


def _headline(fit: Fit, exposure: Variable) -> str:
    opening = "After adjustment" if fit.adjusted else "In a crude comparison"
    outcome, said, test = fit.outcome, words(fit.outcome), fit.term_test(exposure)
    if test.p_value is None:
        return f"{opening}, no test can be given of {exposure.label} as a whole, against {formats.ended(outcome.label)}"
    if not is_clear(test.p_value):
        return f"{opening}, there is no clear association between {exposure.label} and {formats.ended(outcome.label)}"
    rows = fit.rows(feature=exposure.name)
    if len(rows) > 1 or rows.first.spline:
        return f"{opening}, {exposure.label} is associated with {formats.ended(outcome.label)}"
    effect = rows.first
    subject = f"higher {exposure.label}" if exposure.kind == "number" else exposure.label
    if effect.level is not None and not is_yes_no(effect):
        subject += f" ({in_prose(effect.level)} vs {in_prose(effect.reference)})"
    measure = f"{said.compared} of {outcome.label}" if said.ratio else said.compared
    return formats.ended(
        f"{opening}, {subject} is associated with {'higher' if effect.coef > 0 else 'lower'} {measure}"
    )


def estimates_text(fit: Fit, term: Variable) -> str:
    """Such as "odds ratio 1.17 (1.04 to 1.33) for RHC vs No RHC, p = 0.009"."""
    several = len(fit.effects(term)) > 1 or fit.rows(feature=term.name).first.spline
    test = fit.term_test(term)
    p = "" if test.p_value is None else f"{'; overall ' if several else ', '}{p_text(test, 'p')}"
    return f"{_effect_name(fit, len(fit.effects(term)) > 1)} {_figures(fit, term)}{p}"


def _effect_name(fit: Fit, several: bool) -> str:
    said = words(fit.outcome)
    unit = "" if said.ratio or not fit.outcome.unit else f", in {fit.outcome.unit},"
    return f"{said.effect.lower()}{'s' * bool(several)}{unit}"


def _figures(fit: Fit, term: Variable) -> str:
    """Each with what it compares."""
    effects = {compared: row for compared, row in fit.effects(term).items() if row.estimate is not None}
    texts = []
    for compared, row in list(effects.items())[:MOST_LEVELS]:
        plain = is_yes_no(row) and len(fit.effects(term)) == 1
        texts.append(formats.sentences(fit.text(row), not plain and (compared if row.step else f"for {compared}")))
    texts += [f"{len(effects) - MOST_LEVELS} more in the table"] if len(effects) > MOST_LEVELS else []
    return formats.listed(texts, MOST_LEVELS + 1)


def _unclear(fit: Fit, effects: list[Row]) -> str:
    limits = [per_step(row, fit.outcome, row.step)[1:] for row in effects]
    if not any(verdicts.leaves_room(fit.outcome, low, high, fit.whole.n) for low, high in limits):
        return NOT_NONE
    if verdicts.information(fit.report, fit.outcome) < verdicts.FEW:
        return f"There are {verdicts.too_few(fit.report, fit.outcome)}."
    return "The interval leaves room for a large association, so this is no proof of none."


def _of_other_fits(fits: list[Fit], exposure: Variable) -> Finding | None:
    """The complete rows beside the imputed, and the other regressions."""
    first = fits[0]
    others = {"On the complete rows alone": first.complete} if first.imputed else {}
    others |= {f"In “{fit.model}”": fit for fit in fits[1:]}
    others = {name: fit for name, fit in others.items() if fit.term_test(exposure).p_value is not None}
    if not others or first.term_test(exposure).p_value is None:
        return None
    agree = all(_agree(first, fit, exposure) for fit in others.values())
    which = "analyses come" if len(others) > 1 else "analysis comes"
    headline = f"The other {which} to the same verdict." if agree else "The verdict depends on the analysis."
    detail = []
    for name, fit in others.items():
        size = f" ({fit.size()})" if fit.size() else ""
        detail.append(f"{name}{size}: {estimates_text(fit, exposure)}.")
    return Finding(headline, " ".join(detail), topic="sensitivity")


def _agree(one: Fit, other: Fit, term: Variable) -> bool:
    """Neither is clear; or both are, and where each has one figure, in the same direction."""
    clear = {is_clear(fit.term_test(term).p_value) for fit in (one, other)}
    rises = {coef > 0 for fit in (one, other) if (coef := fit.term_test(term).get("coef")) is not None}
    return clear == {False} or (clear == {True} and len(rises) < 2)


def _of_terms(fit: Fit) -> Finding:
    """Where no exposure is named, no term comes first."""
    tested = [term for term in fit.terms if fit.term_test(term).p_value is not None]
    clear = [term for term in tested if is_clear(fit.term_test(term).p_value)]
    opening, outcome = f"In the regression “{fit.model}”", fit.outcome.label
    if not tested:
        return Finding(f"{opening}, no term could be tested.", fit.whole.note or "", topic=fit.model)
    names = formats.listed([term.label for term in clear], 6)
    claim = f"{names} {'are each' if len(clear) > 1 else 'is'} associated" if clear else "no term is clearly associated"
    figures = "; ".join(f"{term.label} {_figures(fit, term)}" for term in clear[:6])
    unclear = formats.listed([term.label for term in tested if term not in clear], 6)
    detail = formats.sentences(
        figures and f"{formats.capital(fit.adjective)} {_effect_name(fit, len(clear) > 1).rstrip(',')}: {figures}.",
        unclear and f"For {unclear}, p is not under {LEVEL}, which does not show that there is no association.",
        f"Each figure {'allows for the other terms' if fit.adjusted else 'is crude'}"
        + (f", and rests on {fit.size(sentence=True)}" if fit.size() else "")
        + (", with missing values imputed." if fit.imputed else "."),
    )
    return Finding(formats.ended(f"{opening}, {claim} with {outcome}"), detail, topic=fit.model)
