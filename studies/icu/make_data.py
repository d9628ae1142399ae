"""Write stays.csv, a synthetic intensive-care cohort. No real patient is in it; about.md lists what is planted."""

from pathlib import Path

import numpy as np
import pandas as pd

STAYS = 2000
ADMISSIONS = {"Medical": 0.0, "Planned surgery": -1.1, "Emergency surgery": 0.3, "Trauma": -0.2}
"""Each kind of admission's effect on the log odds of death."""


def table(seed: int = 11) -> pd.DataFrame:
    # The legacy generator's streams are frozen, so the file stays the same under every NumPy.
    rng = np.random.RandomState(seed)

    def noise(sd: float = 1.0) -> np.ndarray:
        return rng.normal(0, sd, STAYS)

    def chance(log_odds: np.ndarray | float) -> np.ndarray:
        return rng.random_sample(STAYS) < 1 / (1 + np.exp(-log_odds))

    illness, kidneys = noise(), noise()
    age = np.clip(18 + 78 * rng.beta(4, 2.6, STAYS), 18, 95).round()
    admission = rng.choice(list(ADMISSIONS), STAYS, p=[0.45, 0.25, 0.18, 0.12])
    lactate = np.exp(0.55 + 0.3 * illness + noise(0.45))
    coma_score = np.clip(16 - np.exp(0.7 + 0.35 * illness + noise(0.8)), 3, 15).round()
    pressure = 80 - 4 * illness + noise(12)
    temperature = 37.1 + noise(0.9)
    creatinine = np.exp(4.5 + 0.45 * kidneys + 0.004 * (age - 65))
    ventilated = chance(-0.5 + 0.6 * illness)
    diabetes = chance(-1.3 + 0.02 * (age - 65))

    log_odds = (
        -2.9
        + 0.04 * (age - 65)
        + 1.2 * np.log(lactate / 1.7)
        + 0.15 * (14 - coma_score)
        + 0.06 * np.maximum(70 - pressure, 0)
        + 0.45 * np.minimum((temperature - 37.1) ** 2, 6)
        + 0.5 * kidneys
        + 0.6 * ventilated
        + np.array([ADMISSIONS[kind] for kind in admission])
    )
    days = 3.5 + 3 * ventilated + 0.3 * (15 - coma_score) + 0.4 * np.minimum(lactate, 8)
    days = (days - 1.5 * (admission == "Planned surgery")) * rng.gamma(5, 1 / 5, STAYS)
    lactate_ordered = chance(1.0 + 0.7 * illness + 0.5 * (log_odds + 2))

    return pd.DataFrame(
        {
            "stay": np.arange(STAYS) + 100_001,
            "age": age.astype(int),
            "sex": np.where(chance(0.25), "Male", "Female"),
            "admission": admission,
            "ventilated": np.where(ventilated, "yes", "no"),
            "diabetes": np.where(diabetes, "yes", "no"),
            "coma_score": coma_score.astype(int),
            "lactate": np.where(lactate_ordered, lactate.round(1), np.nan),
            "temperature": temperature.round(1),
            "mean_pressure": pressure.round().astype(int),
            "heart_rate": (90 + 7 * illness + noise(15)).round().astype(int),
            "creatinine": creatinine.round().astype(int),
            "urea": (creatinine / 12 * np.exp(noise(0.17))).round(1),
            "sodium": (139 + noise(4)).round().astype(int),
            "platelets": np.exp(5.35 + noise(0.35)).round().astype(int),
            "bmi": np.where(chance(1.7), np.exp(3.28 + noise(0.18)).round(1), np.nan),
            "weekend": np.where(chance(-0.9), "yes", "no"),
            "died": np.where(chance(log_odds), "yes", "no"),
            "days_in_icu": np.maximum(days, 0.5).round(1),
        }
    )


if __name__ == "__main__":
    table().to_csv(Path(__file__).with_name("stays.csv"), index=False, lineterminator="\n")
