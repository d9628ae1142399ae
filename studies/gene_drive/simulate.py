"""Write series.parquet: a synthetic sweep of a homing gene drive that makes mosquitoes resist malaria.

One locus has four alleles: wild type, homing (which carries the anti-parasite gene), and two that the drive cannot
cut, in-frame and out-of-frame. Generations do not overlap, mating is random, and the adults are drawn afresh each
generation, so rare alleles can be lost by chance. The parameters are illustrative and describe no real construct.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

FACTORS = {
    "release_sex": ["males only", "both sexes"],
    "releases": [1, 4, 12],
    "release_size": [20, 200, 2000],
    "homing_cost": [0, 0.15, 0.3],
    "in_frame_cost": [0, 0.2],
    "resistance_rate": [0, 0.001, 0.01, 0.1],
}
FIXED = {"out_of_frame_cost": 0.5, "male_homing": 0.95, "female_homing": 0.95, "standing_variation": 0}
REPLICATES = 4
WILD, HOMING, IN_FRAME, OUT_OF_FRAME = range(4)
ADULTS = 2000  # of each sex
GENERATIONS, WEEKS = 87, 3  # five years
LEAK = 0.1  # a carrier transmits this much, beside a wild female
PEOPLE, R0, RECOVERY = 1000, 2.5, 0.25


def gametes(adults, fitness, homing, resistance):
    """Allele shares in one sex's gametes. `adults` is runs x maternal allele x paternal allele."""
    parents = adults * fitness
    parents /= parents.sum(axis=(1, 2), keepdims=True)
    shares = (parents.sum(axis=1) + parents.sum(axis=2)) / 2
    # In a carrier the wild allele is cut. Repair copies the drive or, failing that, leaves a resistant scar.
    cut = (parents[:, WILD, HOMING] + parents[:, HOMING, WILD]) / 2 * homing
    shares[:, WILD] -= cut
    shares[:, HOMING] += cut * (1 - resistance)
    shares[:, IN_FRAME] += cut * resistance / 3
    shares[:, OUT_OF_FRAME] += cut * resistance * 2 / 3
    return shares.clip(0)


def simulate(runs, rng):
    """Per generation and run: the share of wild-born females that carry the drive, and the potential to transmit."""
    count = len(runs)
    given = {name: column.to_numpy() for name, column in runs.assign(**FIXED).items()}
    costs = np.column_stack([np.zeros(count), *(given[f"{k}_cost"] for k in ("homing", "in_frame", "out_of_frame"))])
    fitness = (1 - costs[:, :, None]) * (1 - costs[:, None, :])
    females_released = np.where(given["release_sex"] == "both sexes", given["release_size"] / 2, 0)
    eggs = sperm = np.outer(1 - given["standing_variation"], np.eye(4)[WILD]) + np.outer(
        given["standing_variation"], np.eye(4)[IN_FRAME]
    )
    carriers, potential = np.empty((2, GENERATIONS, count))
    for generation in range(GENERATIONS):
        zygotes = (eggs[:, :, None] * sperm[:, None, :]).reshape(count, 16)
        zygotes /= zygotes.sum(axis=1, keepdims=True)
        females, males = (rng.multinomial(ADULTS, zygotes).reshape(count, 4, 4).astype(float) for _ in range(2))
        carrying = females[:, HOMING].sum(axis=1) + females[:, :, HOMING].sum(axis=1) - females[:, HOMING, HOMING]
        releasing = generation < given["releases"]
        females[:, HOMING, HOMING] += releasing * females_released
        males[:, HOMING, HOMING] += releasing * (given["release_size"] - females_released)
        carriers[generation] = carrying / ADULTS
        potential[generation] = (ADULTS - carrying + LEAK * (carrying + releasing * females_released)) / ADULTS
        eggs = gametes(females, fitness, given["female_homing"], given["resistance_rate"])
        sperm = gametes(males, fitness, given["male_homing"], given["resistance_rate"])
    return carriers, potential


def infections(potential, rng):
    """Per generation and run: those infected in a closed village, where people recover and fall ill again by chance."""
    infected, history = np.full(potential.shape[1], round(PEOPLE * (1 - 1 / R0))), []
    for bites in potential:
        caught = rng.binomial(PEOPLE - infected, 1 - np.exp(-R0 * RECOVERY * bites * infected / PEOPLE))
        history.append(infected := infected + caught - rng.binomial(infected, RECOVERY))
    return np.array(history)


def sweep(factors=FACTORS, seed=0):
    """A row for each run and generation. Whole percentages keep the file small."""
    rng = np.random.default_rng(seed)
    runs = pd.DataFrame(
        [levels for levels in product(*factors.values()) for _ in range(REPLICATES)], columns=[*factors]
    )
    carriers, potential = simulate(runs, rng)
    series = {
        "carriers": np.floor(100 * carriers),
        "biting": np.round(100 * potential),
        "infected": np.ceil(100 * infections(potential, rng) / PEOPLE),  # 0 only if no one is
    }
    steps = runs.loc[runs.index.repeat(GENERATIONS)].rename_axis("run").reset_index()
    steps["week"] = np.tile(np.arange(GENERATIONS) * WEEKS, len(runs))
    return steps.assign(**{name: values.T.ravel().astype(int) for name, values in series.items()})


if __name__ == "__main__":
    sweep().to_parquet(
        Path(__file__).with_name("series.parquet"), index=False, compression="zstd", compression_level=19
    )
