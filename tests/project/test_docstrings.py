"""Every public object has a NumPy-style docstring that matches its code, and its example passes."""

import ast
import dataclasses
import doctest
import inspect
import io
import re
import warnings
from annotationlib import Format
from enum import Enum
from importlib import import_module
from importlib.resources import files
from pkgutil import resolve_name

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpydoc.docscrape import NumpyDocString
from optional_libraries import import_anndata
from sklearn.base import BaseEstimator

import lowdim
from lowdim._validation import metrics as metric_validation

ESTIMATOR_OPTIONS = {"HDBSCAN": {"store_centers": "both"}}


def list_exports(module_name):
    """Reads `__all__` from the source for lowdim.anndata, whose dependency may be absent."""
    if module_name != "lowdim.anndata":
        return import_module(module_name).__all__
    source = (files("lowdim") / "anndata/__init__.py").read_text(encoding="utf-8")
    (assignment,) = (node for node in ast.parse(source).body if isinstance(node, ast.Assign))
    return ast.literal_eval(assignment.value)


def find_public_names():
    """Returns each class and function once, under its shortest qualified name."""
    names = [f"lowdim.{name}" for name in lowdim.__all__]
    top_level = [getattr(lowdim, name) for name in lowdim.__all__]
    for submodule in lowdim._SUBMODULES:
        names += [
            f"lowdim.{submodule}.{name}"
            for name in list_exports(f"lowdim.{submodule}")
            if submodule == "anndata" or getattr(getattr(lowdim, submodule), name) not in top_level
        ]
    return names


def import_object(qualified_name):
    if qualified_name.startswith("lowdim.anndata."):
        with warnings.catch_warnings(action="ignore"):
            import_anndata()
    return resolve_name(qualified_name)


def find_members(class_name):
    """Returns the public methods and properties that lowdim defines, inherited ones included."""
    return [
        f"{class_name}.{name}"
        for name, member in inspect.getmembers_static(resolve_name(class_name))
        if not name.startswith("_")
        and inspect.isfunction(function := getattr(member, "fget", member))
        and function.__module__.startswith("lowdim.")
    ]


def parse_docstring(value):
    # `inspect.getdoc` would fall back to the docstring of a base class.
    assert value.__doc__
    return NumpyDocString(inspect.cleandoc(value.__doc__))


def get_entries(docstring, *sections):
    """Maps each name in `sections` to its entry. One entry can have several names."""
    pairs = [
        (name.lstrip("*"), entry)
        for section in sections
        for entry in docstring[section]
        for name in entry.name.split(", ")
    ]
    assert len(dict(pairs)) == len(pairs)
    assert [name for name, entry in pairs if not (entry.type and entry.desc)] == []
    return dict(pairs)


def get_signature(value):
    # Some annotations name classes that are imported only for type checking.
    return inspect.signature(value, annotation_format=Format.STRING)


def is_record(value):
    return dataclasses.is_dataclass(value) or hasattr(value, "_fields")


PUBLIC_NAMES = find_public_names()
CLASSES = {
    name: value
    for name in PUBLIC_NAMES
    if not name.startswith("lowdim.anndata.") and inspect.isclass(value := resolve_name(name))
}
MEMBER_NAMES = [member for name in CLASSES for member in find_members(name)]


def test_discovery_finds_each_kind_of_object():
    assert {"lowdim.UMAP", "lowdim.dask.UMAP", "lowdim.anndata.umap"} <= set(PUBLIC_NAMES)
    assert {"lowdim.UMAP.transform", "lowdim.ClusterSweep.best_k"} <= set(MEMBER_NAMES)


@pytest.mark.filterwarnings("ignore:::anndata")
@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_example_passes(name, tmp_path, monkeypatch):
    section = "\n".join(parse_docstring(import_object(name))["Examples"])
    test = doctest.DocTestParser().get_doctest(section, {}, name, None, None)
    assert any(example.want for example in test.examples), "no example shows a result"
    monkeypatch.chdir(tmp_path)
    report = io.StringIO()
    try:
        results = doctest.DocTestRunner(verbose=False).run(test, out=report.write)
    finally:
        plt.close("all")
    assert (results.failed, results.skipped) == (0, 0), report.getvalue()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", PUBLIC_NAMES + MEMBER_NAMES)
def test_docstring_matches_signature(name):
    value = import_object(name)
    docstring = parse_docstring(value)
    (summary,) = docstring["Summary"]
    assert summary.endswith(".")
    if isinstance(value, property):
        return
    signature = get_signature(value)
    parameters = {key: item for key, item in signature.parameters.items() if key != "self"}
    sections = ["Attributes"] if is_record(value) else ["Parameters", "Other Parameters"]
    entries = get_entries(docstring, *sections)
    assert entries.keys() == parameters.keys()

    documented_defaults = {
        key: ast.literal_eval(entry.type.partition(", default=")[2])
        for key, entry in entries.items()
        if ", default=" in entry.type
    }
    assert documented_defaults == {
        key: parameter.default
        for key, parameter in parameters.items()
        # An Enum member is a sentinel for an omitted argument.
        if parameter.default is not parameter.empty and not isinstance(parameter.default, Enum)
    }
    has_result = not inspect.isclass(value) and signature.return_annotation not in (
        "None",
        "NoReturn",
    )
    assert bool(docstring["Returns"]) == has_result
    for references, _ in docstring["See Also"]:
        assert all(reference in PUBLIC_NAMES for reference, _ in references)


@pytest.mark.parametrize(
    "name", [name for name, value in CLASSES.items() if issubclass(value, BaseEstimator)]
)
def test_documented_attributes_match_fitted_estimator(name, blobs):
    model = CLASSES[name](**ESTIMATOR_OPTIONS.get(CLASSES[name].__name__, {}))
    X = pd.DataFrame(np.vstack([blobs, -blobs[:10]]) / 20).add_prefix("feature")
    if isinstance(model, lowdim.PoincareEmbedding):
        X = [(1, 0), (2, 0)]
    elif name.startswith("lowdim.dask."):
        X = dd.from_pandas(X)
    model.fit(X)
    entries = get_entries(parse_docstring(type(model)), "Attributes")
    assert entries.keys() == {key for key in vars(model) if key[-1] == "_" and key[0] != "_"}
    for key, entry in entries.items():
        if match := re.search(r"dtype (\w+)", entry.type):
            assert getattr(model, key).dtype == match[1], key


def test_nearest_neighbors_lists_every_metric_name():
    entry = get_entries(parse_docstring(lowdim.NearestNeighbors), "Parameters")["metric"]
    names = {*metric_validation._METRICS, *metric_validation._EXTERNAL_NAMES}
    assert names <= set(re.findall(r'"(\w+)"', " ".join(entry.desc)))
