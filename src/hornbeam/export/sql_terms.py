"""An additive model's terms as CASE expressions, line for line as they are printed."""

import numpy as np

from ..model.condition import Condition
from ..model.fitted import Model
from ..model.term_text import is_reachable
from .sql_inputs import Inputs


def term_cases(model: Model, inputs: Inputs, output: int) -> list[str]:
    assert model.additive
    return [
        _case([axis.conditions(model.schema) for axis in term.axes], values.reshape(term.shape), inputs)
        for term in model.additive.terms
        if (values := term.values[:, output]).any()
    ]


def _case(axes: list[list[Condition]], values: np.ndarray, inputs: Inputs) -> str:
    lines = [(own, value) for own, value in zip(axes[0], values, strict=True) if is_reachable((own,))]
    if len(axes) == 1:
        return inputs.look_up([(own, inputs.real(value)) for own, value in lines])
    return inputs.case([(own, _case(axes[1:], row, inputs)) for own, row in lines])
