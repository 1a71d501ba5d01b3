"""What a series looks like from a point in its past: features for the trees, and the classical forecasts."""

import numpy as np

from .jit import inline, kernel

FEATURES = 27
# For each origin and step, in the units of the series as given.
LEVEL, SEASON, SCALE, ERROR_SCALE, THETA, SMOOTHED, LINEAR, WHITENESS = range(8)
FACTS = 8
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
    chance = (
        noise / spare * season * weight_squares / total_weight**2 if spare > season // 4 else 0.4 * signal
    )
    trust = max(1 - chance / signal, 0.0) if signal > 0 else 0.0
    for place in range(season):
        indices[place] *= trust
    return trust


@inline
def smooth(values: np.ndarray, weight: float, drift: float) -> tuple[float, float]:
    """Simple exponential smoothing with a drift: the last level, and the squared one-step errors."""
    level = mean_of(values[: max(np.int64(1 / weight), 1)]) - drift * max(np.int64(1 / weight) - 1, 0) / 2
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
    indices, weights, rest, row = work[0], work[1], work[2], 0
    while row < len(origins):
        origin, logged = origins[row], is_log[row]
        past = values[firsts[row] : origin + 1][-max(SEASONS_REMEMBERED * season, STEPS_REMEMBERED) :]
        size, year = len(past), max(season, 3)
        trust = find_season(past, season, indices, weights, rest)
        plain, unlogged = work[3][:size], work[4][:size]
        for i in range(size):
            plain[i] = past[i] - indices[i % season]
            unlogged[i] = np.exp(plain[i]) if logged else plain[i]
        slope = slope_of(plain)
        weight, level, loss = best_smoothing(plain, 0.0)
        overall, echo = roughness(plain, slope)
        recent = roughness(plain[-2 * year - 1 :], slope)[0]
        scale = (overall + recent) / 2 + 1e-9 * abs(level) + 1e-100
        # The theta method continues half of the trend; one that stands far above the noise earns more.
        drift = slope_of(unlogged) * (0.5 + 0.45 * slope * slope / (slope * slope + scale * scale / 4))
        theta_weight, theta_level, _ = best_smoothing(unlogged, drift)
        holt_level, holt_slope, damping = best_holt(plain)
        first = row
        centre = mean_of(plain)
        white = whiteness(plain, slope)
        own = features[first]
        own[0], own[1] = (plain[-1] - level) / scale, (plain[max(size - 2, 0)] - level) / scale
        own[2], own[3] = (mean_of(plain[-3:]) - level) / scale, (mean_of(plain[-year:]) - level) / scale
        own[4], own[5] = (mean_of(plain[-2 * year :]) - level) / scale, (centre - level) / scale
        own[6] = slope_of(plain[-max(year // 2, 3) :]) / scale
        own[7] = slope_of(plain[-(year + year // 2 + 1) :]) / scale
        own[8], own[9] = slope_of(plain[-3 * year :]) / scale, slope / scale
        own[10] = (plain[-1] - plain[0]) / max(size - 1, 1) / scale
        own[11] = (centre + slope * (size - 1) / 2 - level) / scale
        own[12] = echo
        own[13] = weight
        own[14] = recent / scale
        own[15] = scale if logged else -1.0
        own[16] = size
        own[17] = trust
        own[18], own[19] = white, np.sqrt(loss / size) / scale
        while row < len(origins) and origins[row] == origin:
            step, fact = steps[row], facts[row]
            index = indices[(size - 1 + step) % season]
            unit = scale * np.sqrt(step)
            theta = theta_level + drift * step
            theta = np.log(max(theta, 0.1 * theta_level, 1e-300)) if logged else theta
            holt = holt_level + holt_slope * (
                step if damping == 1 else damping * (1 - damping**step) / (1 - damping)
            )
            fact[LEVEL], fact[SEASON], fact[SCALE], fact[WHITENESS] = level, index, unit, white
            fact[ERROR_SCALE] = (np.sqrt(loss / max(size - 1, 1)) + scale * 1e-3) * np.sqrt(
                (1 + (step - 1) * max(theta_weight, 0.2) ** 2) * (1 + (4 + 2 * step) / size)
            )
            fact[THETA], fact[SMOOTHED] = theta + index, holt + index
            fact[LINEAR] = centre + slope * ((size - 1) / 2 + step) + index
            for column in range(20):
                features[row, column] = features[first, column]
            same = size - 1 + step - season * ((step + season - 1) // season)
            own = features[row]
            own[20] = step
            own[21] = index / unit
            own[22] = (theta - level) / unit
            own[23] = (holt - level) / unit
            for back in range(2):
                place = same - back * season
                around = plain[max(place - year // 2, 0) : max(place + year // 2 + 1, 0)]
                own[24 + back] = (plain[place] - mean_of(around)) / unit if season > 1 and place >= 0 else 0.0
            own[26] = (plain[max(same, 0)] - level) / unit
            row += 1
