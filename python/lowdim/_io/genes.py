"""Matches a query's genes with a reference's by name, for `ingest` and `lowdim place`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lowdim._utils.typing import FloatArray, Matrix, is_sparse
from lowdim.errors import InputError, Parameter

# Imputing more genes than this would make every query cell look alike.
_MAX_MISSING_FRACTION = 0.2


class GeneMatch(NamedTuple):
    # For each of the reference's genes, whether the query has it.
    is_present: NDArray[np.bool_]
    # The query's column for each present gene, in the reference's order.
    query_indices: NDArray[np.intp]
    missing_genes: list[str]


def match_genes(
    query_genes: Sequence[str], reference_genes: Sequence[str], query_name: Parameter | str
) -> GeneMatch:
    """Raises if too many genes are missing. `query_name` is the subject of the message."""
    columns = {gene: index for index, gene in enumerate(query_genes)}
    indices = np.array([columns.get(gene, -1) for gene in reference_genes], np.intp)
    missing_genes = [gene for gene in reference_genes if gene not in columns]
    if len(missing_genes) > _MAX_MISSING_FRACTION * len(reference_genes):
        example = f", and has names such as {query_genes[0]!r}" if query_genes else ""
        raise InputError(
            query_name,
            f" lacks {len(missing_genes)} of the reference's {len(reference_genes)} genes, such as "
            f"{missing_genes[0]!r}{example}. At most {_MAX_MISSING_FRACTION:.0%} may be missing: "
            "use the same identifiers, or fit the reference on the shared genes",
        )
    return GeneMatch(indices >= 0, indices[indices >= 0], missing_genes)


def impute_missing_genes(values: Matrix, match: GeneMatch, reference_means: FloatArray) -> Matrix:
    """Expands `values`, which has the present genes, to the reference's. It stays sparse."""
    if not match.missing_genes:
        return values
    dtype = np.result_type(values.dtype, np.float32)
    imputed = np.tile(reference_means[~match.is_present].astype(dtype), (values.shape[0], 1))
    order = np.argsort(np.argsort(~match.is_present, kind="stable"))
    if not is_sparse(values):
        return np.take(np.hstack([np.asarray(values), imputed]), order, axis=1)
    combined: Matrix = sparse.hstack([values, sparse.csr_array(imputed)], "csr")
    return combined[:, order]
