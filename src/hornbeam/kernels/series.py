"""What a series looks like from a point in its past: features for the trees, and the classical forecasts."""

from typing import NamedTuple

import numpy as np

from .runtime.jit import inline, kernel

# Features of an origin. Values and means are distances from the smoothed level; they and slopes are in scales.
LAST, BEFORE_LAST, MEAN_OF_THREE, YEAR_MEAN, TWO_YEAR_MEAN, WHOLE_MEAN = range(6)
SHORT_SLOPE, MEDIUM_SLOPE, LONG_SLOPE, WHOLE_SLOPE, MEAN_CHANGE, LINE_END = range(6, 12)
ECHO, WEIGHT, RECENT_ROUGHNESS, LOG_SCALE, LENGTH, SEASON_TRUST, LINE_WHITENESS, ONE_STEP_ERROR = range(
    12, 20
)
ORIGIN_FEATURES = 20
# Features of a step from it.
STEP, SEASON_MOVE, THETA_MOVE, HOLT_MOVE, BUMP, EARLIER_BUMP, SAME_SEASON = range(20, 27)
FEATURES = 27
# Facts for each origin and step, in the units of the series as given.
LEVEL, SEASON, SCALE, ERROR_SCALE, THETA, SMOOTHED, LINEAR, WHITENESS = range(8)
FACTS = 8
WORK_ROWS = 5
SEASONS_REMEMBERED = 14
STEPS_REMEMBERED = 160
SEASON_DECAY = 0.85
SMOOTHINGS = (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
TRENDS = (
    (1.0, 1.0, 1.0),
    (0.9, 0.4, 0.95),
    (0.9, 0.1, 0.95),
    (0.5, 0.2, 0.95),
    (0.5, 0.05, 0.98),
    (0.2, 0.1, 0.98),
)
"""Holt's level, slope and damping weights."""


class Fits(NamedTuple):
    """What the classical methods make of a series without its season."""

    centre: float
    slope: float
    whiteness: float
    weight: float
    level: float
    loss: float
    echo: float
    recent_roughness: float
    scale: float
    drift: float
    theta_weight: float
    theta_level: float
    holt_level: float
    holt_slope: float
    damping: float


@inline
def mean_of(values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / max(len(values), 1)


@inline
def slope_of(values: np.ndarray) -> float:
    size, total = len(values), 0.0
    for i in range(size):
        total += (i - (size - 1) / 2) * (values[i] - values[0])
    return total * 12 / max(size * (size * size - 1), 1)


@inline
def find_season(
    values: np.ndarray, season: int, indices: np.ndarray, weights: np.ndarray, rest: np.ndarray
) -> float:
    """Fill shrunken seasonal indices by position, and `rest` with the deviations from a moving average."""
    size, half = len(values), season // 2
    for place in range(season):
        indices[place], weights[place] = 0.0, 0.0
    if season < 2 or size < 2 * season - season // 4:
        return 0.0
    last = size - 1 - half
    window = mean_of(values[size - season :]) * season
    weight = 1.0
    weight_squares = 0.0
    for i in range(last, half - 1, -1):
        average = (window + (values[i - half] - values[i + half]) / 2 * (1 - season % 2)) / season
        rest[i] = values[i] - average
        indices[i % season] += weight * rest[i]
        weights[i % season] += weight
        weight_squares += weight * weight
        weight *= SEASON_DECAY if (last - i) % season == season - 1 else 1.0
        window += values[max(i + half - season, 0)] - values[i + half]
    total_weight = mean_of(weights[:season]) * season
    for place in range(season):
        indices[place] /= max(weights[place], 1e-9)
    centre, signal, noise = mean_of(indices[:season]), 0.0, 0.0
    for i in range(half, last + 1):
        noise += (rest[i] - indices[i % season]) ** 2
    for place in range(season):
        indices[place] -= centre
        signal += indices[place] ** 2 / (season - 1)
    spare = last + 1 - half - season
    chance = 0.4 * signal
    if spare > season // 4:
        chance = noise / spare * season * weight_squares / total_weight**2
    trust = max(1 - chance / signal, 0.0) if signal > 0 else 0.0
    for place in range(season):
        indices[place] *= trust
    return trust


@inline
def smooth(values: np.ndarray, weight: float, drift: float) -> tuple[float, float]:
    """Simple exponential smoothing with a drift: the last level, and the squared one-step errors."""
    memory = max(np.int64(1 / weight), 1)
    level = mean_of(values[:memory]) - drift * (memory - 1) / 2
    loss = 0.0
    for value in values[1:]:
        error = value - level - drift
        level, loss = level + drift + weight * error, loss + error * error
    return level, loss


@inline
def best_smoothing(values: np.ndarray, drift: float) -> tuple[float, float, float]:
    best_weight, best_level, best_loss = 1.0, values[-1], np.inf
    for weight in SMOOTHINGS:
        level, loss = smooth(values, weight, drift)
        if loss < best_loss:
            best_weight, best_level, best_loss = weight, level, loss
    return best_weight, best_level, best_loss


@inline
def best_holt(values: np.ndarray) -> tuple[float, float, float]:
    """The level, slope and damping of the best of a few trend smoothers."""
    best, best_loss = (values[-1], 0.0, 1.0), np.inf
    for level_weight, slope_weight, damping in TRENDS:
        level = values[0]
        slope = slope_of(values[: 2 if slope_weight == 1 else 10])
        loss = 0.0
        for value in values[1:]:
            error = value - level - damping * slope
            level = value - (1 - level_weight) * error
            loss = loss + error * error
            slope = damping * slope + level_weight * slope_weight * error
        if loss < best_loss:
            best, best_loss = (level, slope, damping), loss
    return best


@inline
def roughness(values: np.ndarray, drift: float) -> tuple[float, float]:
    """The mean absolute change, and the correlation of each change with the one before."""
    size, square, product, previous = 0.0, 0.0, 0.0, 0.0
    for i in range(1, len(values)):
        change = values[i] - values[i - 1]
        size = size + abs(change)
        square = square + (change - drift) ** 2
        product = product + (change - drift) * previous
        previous = change - drift
    return size / max(len(values) - 1, 1), product / square if square > 0 else 0.0


@inline
def whiteness(values: np.ndarray, slope: float) -> float:
    """Durbin and Watson's ratio for the residuals of a straight line: about 2 if the line is all that there is."""
    centre, changes, squares = mean_of(values), 0.0, 0.0
    for i in range(len(values)):
        squares += (values[i] - centre - slope * (i - (len(values) - 1) / 2)) ** 2
        changes += (values[i] - values[i - 1] - slope) ** 2 if i else 0.0
    return changes / squares if squares > 1e-20 * len(values) * (centre * centre + slope * slope) else 2.0


@inline
def fit_classics(plain: np.ndarray, unlogged: np.ndarray, year: int) -> Fits:
    slope = slope_of(plain)
    weight, level, loss = best_smoothing(plain, 0.0)
    overall, echo = roughness(plain, slope)
    recent = roughness(plain[-2 * year - 1 :], slope)[0]
    scale = (overall + recent) / 2 + 1e-9 * abs(level) + 1e-100
    # The theta method continues half of the trend; one that stands far above the noise earns more.
    drift = slope_of(unlogged) * (0.5 + 0.45 * slope * slope / (slope * slope + scale * scale / 4))
    theta_weight, theta_level, _ = best_smoothing(unlogged, drift)
    holt_level, holt_slope, damping = best_holt(plain)
    return Fits(
        centre=mean_of(plain),
        slope=slope,
        whiteness=whiteness(plain, slope),
        weight=weight,
        level=level,
        loss=loss,
        echo=echo,
        recent_roughness=recent,
        scale=scale,
        drift=drift,
        theta_weight=theta_weight,
        theta_level=theta_level,
        holt_level=holt_level,
        holt_slope=holt_slope,
        damping=damping,
    )


@inline
def describe_past(
    plain: np.ndarray, fits: Fits, year: int, logged: bool, trust: float, features: np.ndarray
) -> None:
    size, level, scale = len(plain), fits.level, fits.scale
    features[LAST] = (plain[-1] - level) / scale
    features[BEFORE_LAST] = (plain[max(size - 2, 0)] - level) / scale
    features[MEAN_OF_THREE] = (mean_of(plain[-3:]) - level) / scale
    features[YEAR_MEAN] = (mean_of(plain[-year:]) - level) / scale
    features[TWO_YEAR_MEAN] = (mean_of(plain[-2 * year :]) - level) / scale
    features[WHOLE_MEAN] = (fits.centre - level) / scale
    features[SHORT_SLOPE] = slope_of(plain[-max(year // 2, 3) :]) / scale
    features[MEDIUM_SLOPE] = slope_of(plain[-(year + year // 2 + 1) :]) / scale
    features[LONG_SLOPE] = slope_of(plain[-3 * year :]) / scale
    features[WHOLE_SLOPE] = fits.slope / scale
    features[MEAN_CHANGE] = (plain[-1] - plain[0]) / max(size - 1, 1) / scale
    features[LINE_END] = (fits.centre + fits.slope * (size - 1) / 2 - level) / scale
    features[ECHO] = fits.echo
    features[WEIGHT] = fits.weight
    features[RECENT_ROUGHNESS] = fits.recent_roughness / scale
    features[LOG_SCALE] = scale if logged else -1.0
    features[LENGTH] = size
    features[SEASON_TRUST] = trust
    features[LINE_WHITENESS] = fits.whiteness
    features[ONE_STEP_ERROR] = np.sqrt(fits.loss / size) / scale


@inline
def describe_step(
    fits: Fits, size: int, step: int, index: float, logged: bool, features: np.ndarray, facts: np.ndarray
) -> None:
    """`index` is the seasonal index of the period that is forecast."""
    unit = fits.scale * np.sqrt(step)
    theta = fits.theta_level + fits.drift * step
    if logged:
        theta = np.log(max(theta, 0.1 * fits.theta_level, 1e-300))
    damping = fits.damping
    damped_steps = step if damping == 1 else damping * (1 - damping**step) / (1 - damping)
    holt = fits.holt_level + fits.holt_slope * damped_steps
    one_step_error = np.sqrt(fits.loss / max(size - 1, 1)) + fits.scale * 1e-3
    widening = (1 + (step - 1) * max(fits.theta_weight, 0.2) ** 2) * (1 + (4 + 2 * step) / size)
    facts[LEVEL] = fits.level
    facts[SEASON] = index
    facts[SCALE] = unit
    facts[ERROR_SCALE] = one_step_error * np.sqrt(widening)
    facts[THETA] = theta + index
    facts[SMOOTHED] = holt + index
    facts[LINEAR] = fits.centre + fits.slope * ((size - 1) / 2 + step) + index
    facts[WHITENESS] = fits.whiteness
    features[STEP] = step
    features[SEASON_MOVE] = index / unit
    features[THETA_MOVE] = (theta - fits.level) / unit
    features[HOLT_MOVE] = (holt - fits.level) / unit


@inline
def describe_same_season(
    plain: np.ndarray, level: float, season: int, year: int, step: int, unit: float, features: np.ndarray
) -> None:
    """How far the same period stood from its neighbours in the last two seasons, and from today's level."""
    same = len(plain) - 1 + step - season * ((step + season - 1) // season)
    for back in range(2):
        place = same - back * season
        around = plain[max(place - year // 2, 0) : max(place + year // 2 + 1, 0)]
        features[BUMP + back] = (plain[place] - mean_of(around)) / unit if season > 1 and place >= 0 else 0.0
    features[SAME_SEASON] = (plain[max(same, 0)] - level) / unit


@kernel
def describe_origins(
    values: np.ndarray,
    is_log: np.ndarray,
    season: int,
    firsts: np.ndarray,
    origins: np.ndarray,
    steps: np.ndarray,
    work: np.ndarray,
    features: np.ndarray,
    facts: np.ndarray,
) -> None:
    """Describe each (origin, step) from `values[first : origin + 1]` alone. Equal origins should be adjacent."""
    indices, weights, rest = work[0], work[1], work[2]
    row = 0
    while row < len(origins):
        first, origin, logged = row, origins[row], is_log[row]
        past = values[firsts[row] : origin + 1][-max(SEASONS_REMEMBERED * season, STEPS_REMEMBERED) :]
        size, year = len(past), max(season, 3)
        trust = find_season(past, season, indices, weights, rest)
        plain, unlogged = work[3][:size], work[4][:size]
        for i in range(size):
            plain[i] = past[i] - indices[i % season]
            unlogged[i] = np.exp(plain[i]) if logged else plain[i]
        fits = fit_classics(plain, unlogged, year)
        describe_past(plain, fits, year, logged, trust, features[first])
        while row < len(origins) and origins[row] == origin:
            for column in range(ORIGIN_FEATURES):
                features[row, column] = features[first, column]
            index = indices[(size - 1 + steps[row]) % season]
            describe_step(fits, size, steps[row], index, logged, features[row], facts[row])
            describe_same_season(
                plain, fits.level, season, year, steps[row], facts[row, SCALE], features[row]
            )
            row += 1
