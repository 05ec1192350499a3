"""A classifier of your own: is a text written in capitals?"""

import numpy as np
import pyarrow as pa

from registra.learning.model import Classifier


class Shouting(Classifier):
    classes = ("calm", "shouting")

    def probabilities(self, batch: pa.Table) -> np.ndarray:
        """One row for each text, and one column for each class."""
        shares = np.array([share_of_capitals(text) for text in batch["text"].to_pylist()])
        return np.column_stack([1 - shares, shares])


def share_of_capitals(text: str) -> float:
    """NaN for a text without letter case, which makes it `undetermined`."""
    capitals, small = sum(map(str.isupper, text)), sum(map(str.islower, text))
    return capitals / (capitals + small) if capitals + small else np.nan
