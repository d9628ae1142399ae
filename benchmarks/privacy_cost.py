"""What the privacy gate costs: the share of rows that stay exact, and its share of a build's processor time.

python benchmarks/privacy_cost.py [--tables] [--sparse] STUDY...

With --tables, only the methods that need no model run. --sparse adds a synthetic study of 100,000 x 10,000.
"""

import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from scale import sparse

import reportgen
from reportgen.pipeline import analysis, tasks

METHODS = ["summary", "smd", "odds_ratios", "slopes", "hazard_ratios", "rate_ratios", "risk_curves", "cutoffs"]
TABLES = [*METHODS, "summary_by_outcome", "survival"]
spent = []


def timed(function):
    def run(*arguments):
        start = time.process_time()
        result = function(*arguments)
        spent.append(time.process_time() - start)
        return result

    return run


def main(studies, tables_only):
    analysis.released, tasks.screened = timed(analysis.released), timed(tasks.screened)
    print("| study | exact | rounded | withheld | effects given | gate, s | build, s |\n" + "|---" * 7 + "|")
    for study in map(Path, studies):
        spent.clear()
        name = study.name if study.is_dir() else study.parent.name
        start, chosen = time.process_time(), {"methods": {"run": [*METHODS, "survival"]}} if tables_only else {}
        results = reportgen.analyze(study, jobs=1, cache=False, **chosen)
        with tempfile.TemporaryDirectory() as site:
            if not tables_only:
                results.write_site(site)
        seconds = time.process_time() - start
        tables = {name: results.tables[name] for name in TABLES if name in results.tables}
        shares = pd.concat(table.status for table in tables.values()).value_counts(normalize=True)
        given = pd.concat(table.estimate for table in tables.values() if "coef" in table).notna().mean()
        figures = [
            f"{share:.0%}" for share in (*(shares.get(each, 0) for each in ("exact", "rounded", "withheld")), given)
        ]
        print(f"| {name} | {' | '.join(figures)} | {sum(spent):.2f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        studies = [each for each in sys.argv[1:] if not each.startswith("--")]
        main(studies + ([sparse(Path(folder))] if "--sparse" in sys.argv else []), "--tables" in sys.argv)
