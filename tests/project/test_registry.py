"""The table of estimators agrees with the exports and with the classes that it describes."""

import ast
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import sklearn.decomposition
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

import lowdim
import lowdim.dask
from lowdim._utils.registry import (
    ESTIMATORS,
    get_estimator_spec,
    get_method_specs,
    has_poincare_output,
)
from lowdim.manifold._base import BaseNeighborEmbedding


def test_table_lists_exactly_the_exported_estimators():
    exports = {name: getattr(lowdim, name) for name in lowdim.__all__}
    estimators = {
        name: value
        for name, value in exports.items()
        if isinstance(value, type) and issubclass(value, BaseEstimator)
    }
    assert estimators == {name: spec.import_class() for name, spec in ESTIMATORS.items()}


def test_type_checking_imports_match_lazy_exports():
    tree = ast.parse(Path(lowdim.__file__).read_text())
    (block,) = (node for node in tree.body if isinstance(node, ast.If))
    assert ast.unparse(block.test) == "TYPE_CHECKING"
    imports = {
        alias.name: node.module.removeprefix("lowdim.")
        for node in block.body
        if node.module != "lowdim"
        for alias in node.names
    }
    assert imports == lowdim._LAZY_IMPORTS
    assert sorted(imports) == sorted(lowdim.__all__)


@pytest.mark.parametrize("spec", ESTIMATORS.values(), ids=ESTIMATORS)
def test_row_describes_its_class(spec, blobs):
    model = spec.import_class()()
    assert get_estimator_spec(model) is spec
    assert spec.name in import_module(f"lowdim.{spec.module.split('.')[0]}").__all__
    assert {*spec.command_parameters, spec.method_parameter} - {None} <= set(model.get_params())
    assert spec.is_neighbor_embedding == isinstance(model, BaseNeighborEmbedding)

    X = np.vstack([blobs, -blobs]) / 20
    model.fit([(1, 0), (2, 0)] if spec.command == "hierarchy" else X)
    assert spec.holds_training_data == model._has_training_data()
    assert spec.quality_attribute is None or spec.quality_attribute in vars(model)
    if get_tags(model).transformer_tags is not None:
        if spec.name == "StandardScaler":
            model.set_params(with_mean=False)
        queries = sparse.csr_array(X) if get_tags(model).input_tags.sparse else X
        assert spec.preserves_sparsity == sparse.issparse(model.transform(queries))


@pytest.mark.parametrize("command", ["map", "cluster"])
def test_methods_of_a_command_are_unique(command):
    specs = [spec for spec in ESTIMATORS.values() if spec.command == command]
    assert specs
    assert list(get_method_specs(command)) == [method for spec in specs for method in spec.methods]


def test_get_estimator_spec_follows_base_classes_and_ignores_other_libraries():
    class Subclass(lowdim.CoSNE):
        pass

    assert get_estimator_spec(Subclass()) is ESTIMATORS["CoSNE"]
    assert get_estimator_spec(lowdim.dask.TSNE()) is ESTIMATORS["TSNE"]
    assert get_estimator_spec(sklearn.decomposition.PCA()).command is None


def test_unsupported_umap_estimators_are_refused_by_name():
    with pytest.raises(ImportError, match="does not support ParametricUMAP"):
        from lowdim import ParametricUMAP  # noqa: F401
    with pytest.raises(ImportError, match="does not support AlignedUMAP"):
        lowdim.AlignedUMAP()


def test_whitened_output_is_euclidean():
    assert has_poincare_output(lowdim.HoroPCA())
    assert not has_poincare_output(lowdim.HoroPCA(whiten=True))
    assert not has_poincare_output(lowdim.TSNE())


def test_import_loads_neither_numpy_nor_sklearn(run_python):
    run_python("""
        import sys
        import lowdim._utils.registry
        assert not {"numpy", "sklearn"} & set(sys.modules)
    """)
