"""Write follow_up.csv: the survivors of the synthetic intensive-care cohort, followed for up to two years."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd

COLUMNS = [
    "stay",
    "age",
    "sex",
    "admission",
    "ventilated",
    "diabetes",
    "creatinine",
    "sodium",
    "bmi",
    "weekend",
    "days_in_icu",
]


def table(seed: int = 5) -> pd.DataFrame:
    stays = runpy.run_path(str(Path(__file__).parents[1] / "icu" / "make_data.py"))["table"]()
    people = stays.loc[stays.died == "no", COLUMNS].reset_index(drop=True)
    # The legacy generator's streams are frozen, so the file stays the same under every NumPy.
    rng, decades = np.random.RandomState(seed), (people.age - 65) / 10

    log_hazard = 0.1 * decades + 0.5 * (people.diabetes == "yes") + 0.7 * np.log(people.creatinine / 90)
    log_hazard -= 0.6 * (people.admission == "Planned surgery")
    exposure = rng.exponential(1100 / np.exp(log_hazard))
    # Ventilation multiplies the hazard by 4 for the first 90 days, and then does nothing.
    early = np.where(people.ventilated == "yes", 4, 1)
    times = {
        "readmitted": np.where(exposure < 90 * early, exposure / early, exposure - 90 * (early - 1)),
        "died": rng.exponential(3500 / np.exp(0.55 * decades)),
        "censored": np.minimum(rng.uniform(150, 1100, len(people)), 730),
    }
    ends = pd.DataFrame(times)
    return people.assign(days=np.ceil(ends.min(axis=1)).astype(int), status=ends.idxmin(axis=1))


if __name__ == "__main__":
    table().to_csv(Path(__file__).with_name("follow_up.csv"), index=False, lineterminator="\n")
