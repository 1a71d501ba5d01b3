"""The deviance of a predicted mean, for outcomes whose variance goes with a power of it."""

import numpy as np

POISSON_POWER, GAMMA_POWER = 1.0, 2.0
TINY = 1e-300


def half_deviance(actual: np.ndarray, log_mean: np.ndarray, power: float) -> np.ndarray:
    """For each row. Between Poisson's power and gamma's lie Tweedie's."""
    if power == POISSON_POWER:
        return np.exp(log_mean) - actual * (log_mean + 1 - np.log(np.maximum(actual, TINY)))
    if power == GAMMA_POWER:
        return actual * np.exp(-log_mean) + log_mean - (np.log(actual) + 1)
    below, above = 1 - power, 2 - power
    return actual**above / (below * above) + np.exp(below * log_mean) * (
        np.exp(log_mean) / above - actual / below
    )


def is_possible(least: float, power: float) -> bool:
    """Whether outcomes from `least` upward have a deviance."""
    return bool(least > 0 if power == GAMMA_POWER else least >= 0)


def family_of(power: float) -> str:
    return {POISSON_POWER: "Poisson", GAMMA_POWER: "gamma"}.get(power, "Tweedie")
