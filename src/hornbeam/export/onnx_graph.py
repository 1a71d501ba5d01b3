"""Writing an ONNX graph as arithmetic on tensors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from ..support.errors import require_extra

require_extra("onnx", "onnx", "ONNX files")

from onnx import AttributeProto, helper, numpy_helper  # noqa: E402

ML = "ai.onnx.ml"
OPSETS = {"": 21, ML: 5}
"""The first with trees in double precision and sets of levels."""
IR_VERSION = 10
ROWS = "rows"


def element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@dataclass(frozen=True)
class Tensor:
    """ONNX converts nothing, so a float beside it must be written as a float, and an integer as an integer."""

    graph: "Graph"
    name: str

    def then(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.apply(operator, self, *others, **attributes)

    def __add__(self, other: Any) -> "Tensor":
        return self.then("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.then("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.then("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.then("Div", other)

    def __floordiv__(self, other: int) -> "Tensor":
        """Only for integers that are not negative: ONNX rounds towards zero."""
        return self.then("Div", other)

    def __mod__(self, other: int) -> "Tensor":
        return self.then("Mod", other)

    def cast(self, dtype: Any) -> "Tensor":
        return self.then("Cast", to=element_type(dtype))

    def choose(self, if_true: Any, if_false: Any) -> "Tensor":
        return self.then("Where", if_true, if_false)

    def is_within(self, limit: float) -> "Tensor":
        """False for NaN."""
        return self.then("Abs").then("Less", float(limit))

    def column(self, place: int) -> "Tensor":
        return self.then("Gather", place, axis=1)

    def pick_from(self, table: np.ndarray, name: str = "") -> "Tensor":
        return self.graph.apply("Gather", table, self, name=name)

    def looked_up(self, table: Mapping[Any, Any], default: Any) -> "Tensor":
        """Keys and values are each all text, all integers or all floats."""
        keys = list(table)
        return self.then(
            "LabelEncoder",
            domain=ML,
            keys_tensor=np.array(keys, object if isinstance(keys[0], str) else None),
            values_tensor=np.array(list(table.values()), type(default)),
            default_tensor=np.array([default]),
        )


class Graph:
    def __init__(self, reserved: Iterable[str]) -> None:
        """`reserved` are the names of all inputs and outputs."""
        self.model = helper.make_model(
            helper.make_graph([], "hornbeam", [], []),
            producer_name="hornbeam",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        )
        taken = set(reserved)
        self._names = (name for number in count() if (name := f"_{number}") not in taken)

    def input(self, name: str, dtype: Any) -> Tensor:
        self.model.graph.input.append(helper.make_tensor_value_info(name, element_type(dtype), [ROWS]))
        return Tensor(self, name)

    def output(self, name: str, tensor: Tensor, dtype: Any, *width: int) -> None:
        self.model.graph.node.append(helper.make_node("Identity", [tensor.name], [name]))
        self.model.graph.output.append(
            helper.make_tensor_value_info(name, element_type(dtype), [ROWS, *width])
        )

    def apply(self, operator: str, *operands: Any, results: int = 1, **attributes: Any) -> Tensor:
        """The operator's first result. Operands that are not tensors become constants."""
        names = [next(self._names) for _ in range(results)]
        attributes = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in attributes.items()
        }
        inputs = list(map(self._name_of, operands))
        self.model.graph.node.append(helper.make_node(operator, inputs, names, **attributes))
        return Tensor(self, names[0])

    def add_integers(self, name: str, parts: Iterable[np.ndarray]) -> None:
        """A long attribute of the latest operator, which is never held whole as Python's integers."""
        attribute = self.model.graph.node[-1].attribute.add(name=name, type=AttributeProto.INTS)
        for part in parts:
            attribute.ints.extend(part.astype(np.int64).tolist())

    def side_by_side(self, columns: Iterable[Tensor]) -> Tensor:
        return self.apply("Concat", *(each.then("Unsqueeze", [1]) for each in columns), axis=1)

    def _name_of(self, operand: Any) -> str:
        if isinstance(operand, Tensor):
            return operand.name
        name = next(self._names)
        self.model.graph.initializer.append(numpy_helper.from_array(np.asarray(operand), name))
        return name
