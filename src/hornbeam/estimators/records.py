"""What an estimator takes for a record: a dict or a pandas row, with a key for every column."""

import difflib
import sys
from typing import Any

from ..support.errors import HornbeamError, listing, quote
from ..tables.reading.names import find_name, fold
from ..tables.records import RecordEncoder


def is_pandas_series(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.Series)


class WholeRecords(RecordEncoder):
    """An absent key is refused, as a frame's absent column is: taken as missing, a slip would change the answer."""

    def as_dict(self, record: Any) -> Any:
        if type(record) is dict or not is_pandas_series(record):
            return record
        if not self.schema.named and len(record) == len(self.schema.names):
            record = record.set_axis(self.schema.names)
        return record.to_dict()

    def _find_keys(self, keys: tuple[str, ...]) -> list[str]:
        names, present = self.schema.names, set(keys)
        spare = [key for key in keys if key not in self._names]
        found = [name if name in present else find_name(name, spare) or name for name in names]
        if absent := [name for name in found if name not in present]:
            unused = {fold(key): key for key in spare if key not in found}
            slips = "".join(
                f"Is {quote(unused[close])} meant for {quote(name)}? "
                for name in absent
                for close in difflib.get_close_matches(fold(name), unused, n=1, cutoff=0.75)
            )
            raise HornbeamError(
                f"A record lacks {listing(absent)}. {slips}Give every column a key, with None for a missing value."
            )
        return found
