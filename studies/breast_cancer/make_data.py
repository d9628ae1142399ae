"""Write biopsies.csv from the copy of the Wisconsin Diagnostic Breast Cancer data that ships with scikit-learn.

Credit: Wolberg W, Mangasarian O, Street N, Street W (1993). Breast Cancer Wisconsin (Diagnostic).
UCI Machine Learning Repository, doi:10.24432/C5DW2B. Licensed CC BY 4.0. Only the column names and the
spelling of the diagnosis are changed.
"""

from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer


def table() -> pd.DataFrame:
    source = load_breast_cancer(as_frame=True)
    biopsies = source.data.rename(columns=lambda name: name.replace(" ", "_"))
    return biopsies.assign(diagnosis=source.target_names[source.target])


if __name__ == "__main__":
    table().to_csv(Path(__file__).with_name("biopsies.csv"), index=False, lineterminator="\n")
