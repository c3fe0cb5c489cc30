"""Label transfer from reference samples to queries, by a weighted vote of nearest neighbors."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._utils.typing import Float64Array, Int64Array


class LabelVote(NamedTuple):
    # The winning class of each query, or -1 if none of its neighbors has a class.
    codes: Int64Array
    # The winner's fraction of the weight of all the neighbors, including those with no class.
    confidence: Float64Array


def vote_labels(
    distances: Float64Array, indices: Int64Array, reference_codes: Int64Array
) -> LabelVote:
    """`distances` and `indices` are as from `kneighbors`. A code of -1 is an unknown class.

    A neighbor's weight is exp(-2 (d / r)²), where r is the distance to the farthest one.
    """
    radii = distances[:, -1:]
    ratios = np.divide(distances, radii, out=np.zeros_like(distances), where=radii > 0)
    weights = np.exp(-2 * ratios**2)
    weights /= weights.sum(axis=1, keepdims=True)
    codes = reference_codes[indices]
    rows, ranks = np.nonzero(codes >= 0)
    votes = csr_array(
        (weights[rows, ranks], (rows, codes[rows, ranks])),
        shape=(len(codes), max(1, int(reference_codes.max()) + 1)),
    )
    confidence = np.minimum(votes.max(axis=1).toarray(), 1)
    return LabelVote(np.where(confidence > 0, votes.argmax(axis=1), -1), confidence)
