"""Runs scikit-learn's installed tests with lowdim's classes and functions in place of its own.

    python .ci/sklearn_compat.py [SUITE...] [PYTEST_OPTION...]
    python .ci/sklearn_compat.py kmeans -k sparse --tb=line

The suites are the keys of `SUITES`, and by default all are run. Only the tests that use a
substituted name are selected. A failure that sklearn_compat.toml does not list fails the run.
`--runxfail` shows the listed failures too.
"""

import os
import pkgutil
import re
import sys
import tomllib
from collections.abc import Iterator
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from types import CodeType, FunctionType
from typing import NamedTuple

import pytest
import sklearn
from sklearn.utils import all_estimators


class Suite(NamedTuple):
    names: list[str]  # what is substituted, as module:name below sklearn
    test_files: list[str]


_CLUSTER_SCORES = [
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "davies_bouldin_score",
    "normalized_mutual_info_score",
    "silhouette_samples",
    "silhouette_score",
]
SUITES = {
    "kmeans": Suite(["cluster:KMeans"], ["cluster/tests/test_k_means.py"]),
    "neighbors": Suite(
        ["neighbors:NearestNeighbors", "neighbors:KNeighborsTransformer"],
        [
            f"neighbors/tests/test_{name}.py"
            for name in ("neighbors", "graph", "neighbors_pipeline")
        ],
    ),
    "scores": Suite(
        [
            f"{module}:{name}"
            for module in ("metrics", "metrics.cluster")
            for name in _CLUSTER_SCORES
        ],
        [
            f"metrics/cluster/tests/test_{name}.py"
            for name in ("common", "supervised", "unsupervised")
        ],
    ),
    "pca": Suite(["decomposition:PCA"], ["decomposition/tests/test_pca.py"]),
    "scaler": Suite(
        ["preprocessing:StandardScaler"],
        ["preprocessing/tests/test_data.py", "preprocessing/tests/test_common.py"],
    ),
    "linkage": Suite(["cluster:AgglomerativeClustering"], ["cluster/tests/test_hierarchical.py"]),
    "hdbscan": Suite(["cluster:HDBSCAN"], ["cluster/tests/test_hdbscan.py"]),
    "tsne": Suite(
        ["manifold:TSNE", "manifold:trustworthiness", "manifold._t_sne:trustworthiness"],
        ["manifold/tests/test_t_sne.py"],
    ),
}


class SubstitutionPlugin:
    """Substitutes a suite's names while its tests are imported and run, and selects the tests."""

    def __init__(self, suites: list[Suite]) -> None:
        root = Path(sklearn.__file__).parent
        self.suites = {root / file: suite for suite in suites for file in suite.test_files}

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Iterator[None]:
        with pytest.MonkeyPatch.context() as patch:
            if collector.path in self.suites:
                substitute_names(self.suites[collector.path], patch)
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        with pytest.MonkeyPatch.context() as patch:
            substitute_names(self.suites[item.path], patch)
            return (yield)

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        items[:] = [item for item in items if uses_suite(item, self.suites[item.path])]
        failures = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
        for name, suite in SUITES.items():
            for group in failures.get(name, []):
                pattern = compile_patterns(group["tests"])
                for item in items:
                    if self.suites[item.path] is suite and pattern.fullmatch(item.name):
                        item.add_marker(pytest.mark.xfail(reason=group["reason"], strict=False))


def substitute_names(suite: Suite, patch: pytest.MonkeyPatch) -> None:
    for path in suite.names:
        module, name = path.split(":")
        source = "lowdim" if name[0].isupper() else "lowdim.metrics"
        replacement = pkgutil.resolve_name(f"{source}:{name}")
        patch.setattr(import_module(f"sklearn.{module}"), name, replacement)


def uses_suite(item: pytest.Function, suite: Suite) -> bool:
    """Whether the test's code, its module's helpers or its parameters name a substitute."""
    used_names = find_names(item.function.__code__, vars(item.module), set())
    for value in item.callspec.params.values() if hasattr(item, "callspec") else ():
        label = value if isinstance(value, str) else getattr(value, "__name__", None)
        used_names.add(label or type(value).__name__)
    return any(path.split(":")[1] in used_names for path in suite.names)


def find_names(code: CodeType, namespace: dict[str, object], names: set[str]) -> set[str]:
    """Adds the names that `code` reads, and those of the functions in its file that it calls."""
    new_names = set(code.co_names) - names
    names |= new_names
    helpers = [f.__code__ for f in map(namespace.get, new_names) if isinstance(f, FunctionType)]
    for child in (*code.co_consts, *helpers):
        if isinstance(child, CodeType) and child.co_filename == code.co_filename:
            find_names(child, namespace, names)
    return names


def compile_patterns(patterns: list[str]) -> re.Pattern[str]:
    """`*` matches any text, and a name without brackets matches all of its parameters."""
    names = "|".join(re.escape(pattern).replace(r"\*", ".*") for pattern in patterns)
    return re.compile(rf"({names})(\[.*\])?")


def run_suites(arguments: list[str]) -> int:
    names = list(takewhile(SUITES.__contains__, arguments))
    plugin = SubstitutionPlugin([SUITES[name] for name in names or SUITES])
    all_estimators()  # imports every module now, so that scikit-learn keeps using its own classes
    root = Path(sklearn.__file__).parent
    options = [f"--config-file={os.devnull}", f"--rootdir={root}", "-p", "no:cacheprovider", "-q"]
    return pytest.main([*map(str, plugin.suites), *options, *arguments[len(names) :]], [plugin])


if __name__ == "__main__":
    sys.exit(run_suites(sys.argv[1:]))
