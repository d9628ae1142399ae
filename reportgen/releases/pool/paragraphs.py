"""What a pooled study's methods page says."""

from __future__ import annotations

from typing import Any

from reportgen.errors import quoted
from reportgen.releases.pool.effects import adjusters
from reportgen.releases.pool.random_effects import ESTIMATORS, FEWEST_TO_PREDICT
from reportgen.releases.pool.sites import Site
from reportgen.results.gated import MethodRecord

CITATIONS = {
    "paule-mandel": "Paule RC, Mandel J (1982). Consensus values and weighting factors. "
    "Journal of Research of the National Bureau of Standards 87, 377-385.",
    "dersimonian-laird": "DerSimonian R, Laird N (1986). Meta-analysis in clinical trials. "
    "Controlled Clinical Trials 7, 177-188.",
}
HARTUNG_KNAPP = (
    "Hartung J, Knapp G (2001). A refined method for the meta-analysis of controlled clinical trials with binary "
    "outcome. Statistics in Medicine 20, 3875-3889."
)
LOGIT = (
    "Snell KIE, Ensor J, Debray TPA, Moons KGM, Riley RD (2018). Meta-analysis of prediction model performance across "
    "multiple studies: which scale helps ensure between-study normality for the C-statistic and calibration measures? "
    "Statistical Methods in Medical Research 27, 3505-3522."
)
SPEARMAN = (
    "Spearman C (1904). The proof and measurement of association between two things. "
    "American Journal of Psychology 15, 72-101."
)


def method_records(sites: list[Site], tables: list[str], effects: dict[str, str], estimator: str) -> list[MethodRecord]:
    """`effects` names the effect in each table of them, such as "Odds ratio"."""
    how = (
        f"by inverse-variance random-effects meta-analysis, with the {ESTIMATORS[estimator]} estimate of the variance "
        "between sites (τ²). The 95% intervals are Hartung-Knapp’s, or Wald’s where those were wider, and prediction "
        f"intervals are given from {FEWEST_TO_PREDICT} sites. I² came from Cochran’s Q."
    )

    def of_effects(table: str, effect: str) -> MethodRecord:
        adjust = adjusters(sites, table)[0]
        paragraph = (
            f"Each site’s {effect}s were brought to a common step and reference level. Their regression coefficients "
            f"were then combined {how} Estimates that a site had withheld were left out, and those that it had rounded "
            "were used as rounded. The q-values control the false discovery rate across comparisons "
            "(Benjamini-Hochberg)."
        ) + (f" Adjusted estimates allowed for {quoted(adjust, 100)}." if adjust else "")
        citation = f"{CITATIONS[estimator]} {HARTUNG_KNAPP}"
        return record(table, f"Pooled {effect}s", paragraph, citation, {"estimator": estimator, "adjust": adjust})

    def record(name: str, title: str, paragraph: str, citation: str, options: dict[str, Any]) -> MethodRecord:
        own = {table: "other" for table in tables if table.startswith(name)}
        return MethodRecord(name=name, title=title, paragraph=paragraph, citation=citation, options=options, tables=own)

    records = [
        record(
            "regressions",
            "Pooled regressions",
            "Each site fitted the stated regressions on its own rows, and imputed any missing values there. Where the "
            "terms and splines were the same, each term’s coefficient was brought to a common step and reference "
            f"level, and combined {how} These were chosen beforehand, so their p-values are not corrected.",
            f"{CITATIONS[estimator]} {HARTUNG_KNAPP}",
            {"estimator": estimator},
        ),
        *(of_effects(table, effect.lower()) for table, effect in effects.items()),
        record(
            "performance",
            "Performance by site",
            "Each site assessed its models on its own rows. An AUC or C-index was pooled on the logit scale, in the "
            "same way as the effects. Where sites tested one published equation, its observed / expected ratio was "
            "pooled on the log scale, and its calibration slope and intercept as they are, apart from any site's own "
            "models. Other scores are set side by side.",
            LOGIT,
            {},
        ),
        record(
            "agreement",
            "Agreement and cost",
            "At each site, the shared features were ranked by the size of their test statistic, and by each measure of "
            "importance for one model, chosen as the one that most sites had. Agreement is Spearman’s correlation over "
            "the features that both rankings hold. Cost is the processor time that each site recorded.",
            SPEARMAN,
            {},
        ),
    ]
    return [each for each in records if each.name in tables]
