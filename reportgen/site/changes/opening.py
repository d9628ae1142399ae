"""What a person asks first of two releases: how many people, did a conclusion change, and does it predict as well."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.changes.conclusions import Change
from reportgen.site.changes.numbers import has_interval, score_texts
from reportgen.site.findings.models import best_model, quality
from reportgen.site.findings.population import counted_as
from reportgen.site.wording import words

MOST_NAMED = 3
SINGULAR = {"people": "person", "rows": "row", "runs": "run"}


def opening(old: Report, new: Report, changes: Sequence[Change]) -> str:
    return formats.sentences(_size(old, new), _verdicts(changes), *_scores(old, new))


def _size(old: Report, new: Report) -> str:
    before, now = (each.rows("outcomes").largest(1, "n").first for each in (old, new))
    noun = {"factorial": "runs", "pooled": "people"}.get(new.about.kind) or counted_as(new)
    if None in (before.n, now.n):
        return ""
    rough = "rounded" in (before.status, now.status)
    if (gap := abs(now.n - before.n)) < (new.about.min_cell if rough else 1):
        return f"{'About the' if rough else 'The'} same number of {noun}."
    way = "more" if now.n > before.n else "fewer"
    return f"{'About ' * rough}{formats.count(gap)} {way} {SINGULAR.get(noun, noun) if gap == 1 else noun}."


def _verdicts(changes: Sequence[Change]) -> str:
    if not changes:
        return "No conclusion changed."
    clauses = [change.clause for change in changes[:MOST_NAMED]]
    rest = f"; and {len(changes) - MOST_NAMED:,} more" if len(changes) > MOST_NAMED else ""
    return formats.ended(f"{formats.counted(len(changes), 'conclusion')} changed: {'; '.join(clauses)}{rest}")


def _scores(old: Report, new: Report) -> Iterator[str]:
    for name, outcome in list(new.outcomes.items())[:MOST_NAMED]:
        if name not in old.outcomes or old.outcomes[name].kind != outcome.kind:
            continue
        before, now = _score(old, outcome), _score(new, outcome)
        if None in (before.estimate, now.estimate):
            continue
        score = words(outcome).score.name + (f" for {outcome.label}" if len(new.outcomes) > 1 else "")
        start, end = score_texts(before, now)
        if start == end:
            yield f"{score} stayed at {end}."
        elif not (has_interval(before) and has_interval(now)):
            yield f"{score} was {start} and is now {end}."
        elif abs(now.estimate - before.estimate) <= _margin(before, now):
            yield f"{score} did not clearly change: it was {start} and is now {end}."
        else:
            yield f"{score} {'rose' if now.estimate > before.estimate else 'fell'} from {start} to {end}."


def _margin(before: Row, now: Row) -> float:
    """Of their difference, as if they were independent: a release does not say who is in both."""
    lower, higher = sorted((before, now), key=lambda row: row.estimate)
    return math.hypot(lower.ci_high - lower.estimate, higher.estimate - higher.ci_low)


def _score(report: Report, outcome: Variable) -> Row:
    """Of the best model, or pooled across the sites."""
    if report.about.kind == "pooled":
        metric = words(outcome).score.metric
        return report.rows("performance", outcome=outcome.name, metric=metric, site=None).largest(1).first
    model = best_model(report, outcome)
    return quality(report, outcome, model) if model else Row()
