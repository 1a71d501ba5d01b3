"""Writing a fitted model out, as its own file or in other formats."""

import os

from ..export.as_json import to_json
from ..export.as_sql import to_sql
from ..model.fitted import Model
from ..model.storage import save_model


class Exporting:
    @property
    def _model(self) -> Model:
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `hornbeam.load` and the command line read."""
        save_model(self._model, path)

    def to_json(self) -> str:
        """The trees as nested JSON, with each node's rule, impurity, samples and value."""
        return to_json(self._model)

    def to_sql(self, table: str, dialect: str = "postgresql") -> str:
        """A SELECT on `table` that adds a column `prediction`, for "postgresql", "sqlite" or "duckdb"."""
        return to_sql(self._model, table, dialect)

    def to_onnx(self, path: str | os.PathLike[str]) -> None:
        """Write an ONNX file that takes each column under its name, and gives `prediction` and `probabilities`."""
        from ..export.as_onnx import save_onnx  # it needs an extra

        save_onnx(self._model, path)
