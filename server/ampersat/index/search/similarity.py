"""The input that ranking takes from the vectors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Similarity:
    """The cosine between a question and each passage that has a vector.

    The arrays are parallel: a file's id, a passage's number within that file, and its cosine. `wanted` is their length
    once every passage has a vector.
    """

    files: NDArray[np.int32]
    passages: NDArray[np.int32]
    cosines: NDArray[np.float32]
    wanted: int
