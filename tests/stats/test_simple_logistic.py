import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from reportgen.stats.effects import number_effect
from reportgen.stats.simple_logistic import SLIGHT, _from_moments, _from_rows
from reportgen.stats.tally import tally

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.exponential(size=n),
    "tied": lambda rng, n: rng.normal(size=n).round(3),
    "two clumps": lambda rng, n: rng.integers(0, 2, n) + rng.random(n) / 1000,
}


@given(
    seed=st.integers(0, 999),
    shape=st.sampled_from(list(SHAPES)),
    effect=st.sampled_from([0, 0.03, 0.1, 0.7]),
    base=st.sampled_from([-4, -1, 0, 3]),
    unit=st.sampled_from([1e-8, 1, 1e8]),
)
def test_slight_and_strong_effects_on_many_values_match_statsmodels(seed, shape, effect, base, unit):
    rng = np.random.default_rng(seed)
    x = SHAPES[shape](rng, 12_000)
    y = (rng.logistic(size=len(x)) < base + effect * x).astype(float)
    expected, found = sm.Logit(y, sm.add_constant(x)).fit(disp=0, tol=1e-12), number_effect(tally(x * unit, y, True))
    assert found.coef * unit == pytest.approx(expected.params[1], abs=1e-6 * expected.bse[1])
    assert found.se * unit == pytest.approx(expected.bse[1], rel=1e-6)


@pytest.mark.parametrize("intercept", [-8, -2, 0, 0.5, 5])
@pytest.mark.parametrize("shape", SHAPES)
def test_moments_give_the_rows_sums_up_to_the_largest_slight_effect(shape, intercept):
    counts = tally(values := SHAPES[shape](np.random.default_rng(0), 5000), np.arange(5000.0) % 2, True)
    x = counts.x - values.mean()
    reach = np.abs(x).max()
    series, exact = _from_moments(x, counts, reach), _from_rows(x, counts, reach)
    slope = 0.999 * SLIGHT / reach
    np.testing.assert_allclose(series(intercept, slope), exact(intercept, slope), rtol=1e-7, atol=1e-5)
    assert series(intercept, 1.01 * slope) is None
