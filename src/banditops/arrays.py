"""Names for the array types that the statistics pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# numpy's stubs type a weighted `bincount` as integers, so these two guide the reader rather than mypy.
Floats = NDArray[Any]
Integers = NDArray[Any]
Mask = NDArray[np.bool_]
