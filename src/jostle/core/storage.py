"""The keys of a saved state. They belong to the format, so they stay when a field is renamed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jostle.core.validation import stored

Arrays = dict[str, NDArray[Any]]


class Keys(dict[str, str]):
    """Maps keys to a record's fields: ``Keys("time steps", began="start_time")``.

    When a field is renamed, its key moves from the text to a keyword.
    """

    def __init__(self, *same: str, **renamed: str) -> None:
        super().__init__({key: key for key in " ".join(same).split()} | renamed)

    def pack(self, record: object, prefix: str = "") -> Arrays:
        values = {prefix + key: getattr(record, field) for key, field in self.items()}
        return {key: np.asarray(value) for key, value in values.items() if value is not None}

    def unpack(self, arrays: Arrays, like: object, prefix: str = "") -> dict[str, Any]:
        """The fields, each checked for the shape and the type that it has in `like`."""
        fields = {}
        for key, field in self.items():
            example = getattr(like, field)
            least = 0 if isinstance(example, int) or key == "time" else -np.inf
            if example is not None:
                value = stored(arrays, prefix + key, *np.shape(example), least=least)
                fields[field] = (
                    value.astype(example.dtype) if np.ndim(value) else type(example)(value)
                )
        return fields
