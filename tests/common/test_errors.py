"""The structured fields of InputError."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from optional_libraries import import_anndata
from scipy import sparse

import lowdim
from lowdim.errors import InputError

VALID = np.random.default_rng(0).random((20, 3)) / 4


def replace_cell(array, value, column=2):
    changed = array.copy()
    changed[7, column] = value
    return changed


def replace_row(value):
    return [*VALID[:7].tolist(), value, *VALID[8:].tolist()]


def fit_pca(X):
    return lambda: lowdim.PCA().fit(X)


def score_distances(distances):
    labels = np.arange(20) % 2
    return lambda: lowdim.metrics.silhouette_score(distances, labels, metric="precomputed")


def fit_graph_with_empty_row():
    distances = 1 - np.eye(20)
    distances[7] = 0
    lowdim.TSNE(metric="precomputed", perplexity=3).fit(sparse.csr_array(distances))


def fit_umap_with_invalid_neighbor():
    indices = (np.arange(20)[:, None] + np.arange(3)) % 20
    lowdim.UMAP(3, precomputed_knn=(replace_cell(indices, 20), VALID)).fit(VALID)


def fit_sparse_with_invalid_column():
    indices = np.where(np.arange(20) == 7, 3, 0)
    lowdim.PCA(1).fit(sparse.csr_array((np.ones(20), indices, np.arange(21)), shape=(20, 3)))


def cut_invalid_tree():
    model = lowdim.AgglomerativeClustering().fit(VALID)
    model.linkage_matrix_ = replace_cell(model.linkage_matrix_, 99, column=0)
    model.cut(2)


# Each has an error in row 7. The values are the call, the parameter and the column.
ROW_ERRORS = {
    "NaN": (fit_pca(replace_cell(VALID, np.nan)), "X", 2),
    "sparse infinity": (fit_pca(sparse.csr_array(replace_cell(VALID, np.inf))), "X", 2),
    "sparse column index": (fit_sparse_with_invalid_column, "X", None),
    "masked": (fit_pca(np.ma.masked_invalid(replace_cell(VALID, np.nan))), "X", 2),
    "text": (fit_pca(replace_row([1, 2, "a"])), "X", 2),
    "text in a DataFrame": (
        fit_pca(pd.DataFrame(replace_row([1, 2, "a"]), columns=["u", "v", "w"])),
        "X",
        "w",
    ),
    "ragged": (fit_pca(replace_row([1, 2])), "X", None),
    "scalar row": (fit_pca(replace_row(1)), "X", None),
    "negative weight": (
        lambda: lowdim.KMeans(2).fit(VALID, sample_weight=6 - np.arange(20)),
        "sample_weight",
        None,
    ),
    "negative distance": (score_distances(replace_cell(1 - np.eye(20), -1)), "X", 2),
    "diagonal": (score_distances(replace_cell(1 - np.eye(20), 1, column=7)), None, None),
    "no neighbor": (fit_graph_with_empty_row, "X", None),
    "neighbor index": (fit_umap_with_invalid_neighbor, "precomputed_knn", None),
    "outside the ball": (lambda: lowdim.HoroPCA().fit(replace_cell(VALID, 2)), "X", None),
    "off the hyperboloid": (
        lambda: lowdim.poincare.from_hyperboloid(
            replace_cell(lowdim.poincare.to_hyperboloid(VALID), 9)
        ),
        "x",
        None,
    ),
    "missing label": (
        lambda: lowdim.metrics.silhouette_score(VALID, [*"abababa", None, *"ab" * 6]),
        "labels",
        None,
    ),
    "linkage matrix": (cut_invalid_tree, "linkage_matrix", None),
}


def catch_input_error(call):
    with pytest.raises(InputError) as caught:
        call()
    return caught.value


def get_fields(error):
    return error.parameter, error.row, error.column


@pytest.mark.parametrize(("call", "parameter", "column"), ROW_ERRORS.values(), ids=ROW_ERRORS)
def test_row_in_message_is_structured(call, parameter, column):
    error = catch_input_error(call)
    assert get_fields(error) == (parameter, 7, column)
    assert "row 7" in str(error)
    mapped = error.map_rows(lambda row: row + 100)
    assert get_fields(mapped) == (parameter, 107, column)
    assert "row 107" in str(mapped)


@pytest.mark.parametrize(
    ("perplexity", "message"),
    [(-3, "perplexity must be positive, got -3"), ("a", "perplexity must be a number, got 'a'")],
)
def test_invalid_option_has_only_a_parameter(perplexity, message):
    error = catch_input_error(lambda: lowdim.TSNE(perplexity=perplexity).fit(VALID))
    assert isinstance(error, ValueError)
    assert error.args == (message,)
    assert get_fields(error) == ("perplexity", None, None)


def test_pickle_preserves_message_and_fields():
    error = pickle.loads(pickle.dumps(catch_input_error(fit_pca(replace_cell(VALID, np.nan)))))
    assert type(error) is InputError
    assert get_fields(error) == ("X", 7, 2)
    assert str(error) == "X contains NaN at row 7, column 2"
    assert str(error.map_rows(lambda row: row + 100)) == "X contains NaN at row 107, column 2"


def test_map_rows_preserves_values_that_resemble_a_row():
    error = catch_input_error(fit_pca(replace_row([1, 2, "row 7"])))
    expected = "X must be numeric, but row 107, column 2 is 'row 7'"
    assert str(error.map_rows(lambda row: row + 100)) == expected


def make_dask_array():
    return da.from_array(VALID)


INVALID_OPTIONS = {
    "p": lambda: lowdim.NearestNeighbors(p=-3).fit(VALID),
    "callback": lambda: lowdim.TSNE(callback=3).fit(VALID),
    "perplexity": lambda: lowdim.TSNE(perplexity=[]).fit(VALID),
    "max_iter": lambda: lowdim.TSNE(max_iter=5, n_iter=5).fit(VALID),
    "output_metric": lambda: lowdim.UMAP(output_metric="haversine").fit(VALID),
    "n_components": lambda: lowdim.PCA("all").fit(VALID),
    "with_mean": lambda: lowdim.StandardScaler().fit(sparse.csr_array(VALID)),
    "n_clusters": lambda: lowdim.AgglomerativeClustering(None).fit(VALID),
    "connectivity": lambda: lowdim.AgglomerativeClustering(connectivity=np.eye(3)).fit(VALID),
    "ks": lambda: lowdim.sweep_clusters(lowdim.KMeans(), VALID, [2, 2]),
    "y": lambda: lowdim.sweep_clusters(lowdim.KMeans(), VALID, [2], [0, 1]),
    "sample_size": lambda: lowdim.dask.TSNE(sample_size=1).fit(make_dask_array()),
    "metric": lambda: lowdim.dask.TSNE(metric="precomputed").fit(make_dask_array()),
    "method": lambda: lowdim.dask.apply(lowdim.PCA().fit(VALID), make_dask_array(), "predict"),
}


@pytest.mark.parametrize("parameter", INVALID_OPTIONS)
def test_option_check_in_python_names_its_parameter(parameter):
    assert get_fields(catch_input_error(INVALID_OPTIONS[parameter])) == (parameter, None, None)


def test_anndata_type_check_names_its_parameter():
    import_anndata()
    assert get_fields(catch_input_error(lambda: lowdim.anndata.pca(VALID))) == ("adata", None, None)
