"""Each `lowdim` command, from file to file, against a script with pandas and the fastest peer."""

from functools import partial

from bench.datasets import DatasetSpec
from bench.harness.case import BenchmarkCase, Implementation
from bench.implementations.commands import (
    TableBuilder,
    make_mixed_table,
    make_numeric_table,
    make_script,
    run_command,
)


def make_baseline(library: str, modules: str, expression: str, **options: str) -> Implementation:
    return Implementation(library, {"source": make_script(modules, expression), **options})


def make_case(
    command_line: str,
    dataset: DatasetSpec,
    baseline: Implementation,
    make_table: TableBuilder = make_numeric_table,
    **options: str,
) -> BenchmarkCase:
    files = "" if command_line == "demo" else " in.csv -o out.csv"
    return BenchmarkCase(
        dataset,
        partial(run_command, make_table=make_table),
        (baseline,),
        implementation=Implementation("lowdim", {"source": command_line + files, **options}),
        seed_count=1,
        warm_up_sample_count=200,
    )


BRISC_CLUSTERS = """
brisc.SingleCell(
    obs=polars.DataFrame({"name": numpy.arange(len(X)).astype(str)}),
    var=polars.DataFrame({"name": ["unused"]}),
    obsm={"pca": numpy.ascontiguousarray(X, "float32")},
).neighbors(num_neighbors=15).shared_neighbors().cluster().obs["cluster"].to_numpy()
"""
# By command line.
BASELINES = {
    "map": make_baseline(
        "h2pack", "tsne_h2pack", "tsne_h2pack.TSNE(knn_method='faiss', n_jobs=2).fit_transform(X)"
    ),
    "map --method umap": make_baseline(
        "manifolds-rs",
        "manifolds_rs",
        "manifolds_rs.UMAP(ann='ivf', init='pca', n_epochs=200)"
        ".fit_transform(X.astype('float32', order='C'))",
    ),
    "map --method pca": make_baseline(
        "scikit-learn", "sklearn.decomposition", "sklearn.decomposition.PCA(2).fit_transform(X)"
    ),
    "cluster -k 40": make_baseline(
        "scikit-learn", "sklearn.cluster", "sklearn.cluster.KMeans(40).fit_predict(X)"
    ),
    "cluster -k 9 --method average": make_baseline(
        "scikit-learn",
        "sklearn.cluster",
        "sklearn.cluster.AgglomerativeClustering(9, linkage='average').fit_predict(X)",
    ),
    "cluster --method hdbscan --min-cluster-size 15": make_baseline(
        "fast-hdbscan",
        "fast_hdbscan",
        "fast_hdbscan.HDBSCAN(min_cluster_size=15).fit_predict(X.astype('float32', order='C'))",
    ),
    "cluster --method leiden": make_baseline("brisc", "brisc, numpy, polars", BRISC_CLUSTERS),
}
KMEANS_PREDICTION = make_baseline(
    "scikit-learn",
    "joblib",
    "joblib.load('model').predict(X)",
    setup_source="""
import joblib, pandas as pd, sklearn.cluster
joblib.dump(sklearn.cluster.KMeans(40).fit(pd.read_csv("training.csv").to_numpy()), "model")
""",
)
MIXED_TYPE_SCRIPT = """
import pandas as pd, sklearn.decomposition, sklearn.preprocessing
table = pd.read_csv("in.csv", engine="pyarrow")
numbers = table.select_dtypes("number")
X = pd.get_dummies(table[["region", "plan"]]).join(numbers.fillna(numbers.mean()))
X = sklearn.preprocessing.StandardScaler().fit_transform(X)
table[["pca1", "pca2"]] = sklearn.decomposition.PCA(2).fit_transform(X)
table.drop(columns=numbers.columns).to_csv("out.csv", index=False)
"""
DEMO_SCRIPT = """
import matplotlib.pyplot as plt, numpy as np, sklearn.datasets, sklearnex.manifold
X, digits = sklearn.datasets.load_digits(return_X_y=True)
np.savetxt("digits.csv", np.c_[digits, X], "%d", ",")
plt.scatter(*sklearnex.manifold.TSNE().fit_transform(X).T, c=digits)
plt.savefig("digits.png")
"""

USUAL = DatasetSpec("mnist", 30_000, "float64")
TEN_TIMES = DatasetSpec("shifted", 300_000, "float64")
WIDE = DatasetSpec("wide-noise", 1000, "float64")
SMALL = DatasetSpec("mnist", 12_000, "float64")

CASES = {
    **{
        f"`lowdim {command_line}`{suffix}": make_case(
            command_line, dataset, BASELINES[command_line]
        )
        for suffix, dataset, command_lines in [
            ("", USUAL, [line for line in BASELINES if "average" not in line]),
            ("", SMALL, ["cluster -k 9 --method average"]),
            (", ten times", TEN_TIMES, ["map --method pca", "cluster -k 40"]),
            (", wide", WIDE, ["map --method pca"]),
        ]
        for command_line in command_lines
    },
    "`lowdim map --method pca`, mixed types": make_case(
        "map --method pca --scale --missing impute --categorical region --categorical plan",
        DatasetSpec("shifted", 100_000, "float64", feature_count=20),
        Implementation("scikit-learn", {"source": MIXED_TYPE_SCRIPT}),
        make_mixed_table,
    ),
    **{
        f"`lowdim place`, k-means{suffix}": make_case(
            "place model",
            dataset,
            KMEANS_PREDICTION,
            setup_source="cluster -k 40 training.csv -o out.csv --save model",
        )
        for suffix, dataset in [("", USUAL), (", ten times", TEN_TIMES)]
    },
    "`lowdim demo`": make_case(
        "demo", DatasetSpec("digits"), Implementation("intelex", {"source": DEMO_SCRIPT})
    ),
}
