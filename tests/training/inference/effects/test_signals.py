import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tabserve.families.outcomes import Outcomes
from tabserve_training.inference.effects.signals import Signals


def policies(seed, slope=0.0):
    """Their exposure grows with the number, which must not pass for an effect of it."""
    generator = np.random.default_rng(seed)
    number = generator.uniform(size=1000)
    exposure = 0.1 + number * generator.uniform(size=1000)
    claims = generator.poisson(3 * exposure * np.exp(slope * number))
    return Signals(Outcomes.of(claims.astype(float), exposure)), number


def test_noise_shows_a_trend_or_a_difference_as_seldom_as_chance_allows():
    tables = [policies(seed) for seed in range(200)]
    trends = [signals.trends({"x": number})["x"].alone for signals, number in tables]
    assert abs(np.mean(trends)) < 0.25 and 0.85 < np.std(trends) < 1.15
    assert np.mean([signals.of_number(number).differ for signals, number in tables]) < 0.1


@settings(max_examples=20)
@given(st.integers(0, 1000), st.sampled_from([-1, 1]))
def test_a_trend_has_the_effects_sign_on_any_scale(seed, sign):
    signals, number = policies(seed, slope=2.5 * sign)
    trends = signals.trends({"plain": number, "skewed": np.exp(20 * number)})
    assert trends["plain"].alone == trends["skewed"].alone and sign * trends["plain"].alone > 2
    assert signals.of_number(number).turn_against(-sign)
