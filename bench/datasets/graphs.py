"""The fuzzy 15-neighbor graphs of other datasets."""

from functools import partial

from bench.datasets.cache import Dataset, DatasetSpec, register_builders


def make_fuzzy_graph(dataset_name: str) -> Dataset:
    import lowdim

    X, labels = DatasetSpec(dataset_name).load()
    return Dataset(lowdim.UMAP(n_epochs=0, init="random").fit(X).graph_, labels)


def register_fuzzy_graph(dataset_name: str, sample_count: int) -> DatasetSpec:
    """Registers the graph of all `sample_count` samples of a dataset."""
    name = f"fuzzy-{dataset_name}"
    register_builders({name: partial(make_fuzzy_graph, dataset_name)})
    return DatasetSpec(name, sample_count)
