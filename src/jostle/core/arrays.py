"""Types of arrays that name their dimensions, as those of an `entry` kernel must."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Array:
    dtype: Any
    dimensions: int
    order: Literal["C", "F"] = "C"

    def __repr__(self) -> str:
        """Kernels are named by it. After a Ctrl-C within it, a dataclass's own gives only dots."""
        return f"{self.dtype}[{self.dimensions}{self.order}]"


REAL = "real"  # float32 or float64, but the same throughout one call

Floats1D = Annotated[NDArray[np.float64], Array(np.float64, 1)]
Floats2D = Annotated[NDArray[np.float64], Array(np.float64, 2)]
Floats3D = Annotated[NDArray[np.float64], Array(np.float64, 3)]
Floats4D = Annotated[NDArray[np.float64], Array(np.float64, 4)]
FloatColumns = Annotated[NDArray[np.float64], Array(np.float64, 2, "F")]
Singles1D = Annotated[NDArray[np.float32], Array(np.float32, 1)]
Singles2D = Annotated[NDArray[np.float32], Array(np.float32, 2)]
Singles3D = Annotated[NDArray[np.float32], Array(np.float32, 3)]
Reals1D = Annotated[NDArray[Any], Array(REAL, 1)]
Reals2D = Annotated[NDArray[Any], Array(REAL, 2)]
Integers1D = Annotated[NDArray[np.int64], Array(np.int64, 1)]
Integers2D = Annotated[NDArray[np.int64], Array(np.int64, 2)]
Integers3D = Annotated[NDArray[np.int64], Array(np.int64, 3)]
Indices1D = Annotated[NDArray[np.int32], Array(np.int32, 1)]
Indices2D = Annotated[NDArray[np.int32], Array(np.int32, 2)]
Flags1D = Annotated[NDArray[np.bool_], Array(np.bool_, 1)]
Flags2D = Annotated[NDArray[np.bool_], Array(np.bool_, 2)]
