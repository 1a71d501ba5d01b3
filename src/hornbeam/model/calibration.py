"""What prediction intervals need: how far held-out rows lay from their predictions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Band:
    """The rows whose predictions lie in one range."""

    errors: list[float]  # evenly spaced quantiles, in units of each row's spread plus the floor
    at_low: float = 0.0  # the share of outcomes that lie on the lower limit
    at_high: float = 0.0


@dataclass(frozen=True)
class Calibration:
    floor: float
    edges: list[float]  # between the bands, rising
    bands: list[Band]
    low: float | None = None  # limits that the target keeps to
    high: float | None = None
