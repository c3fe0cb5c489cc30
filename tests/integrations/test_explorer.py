"""What `plot.explore` puts in the page, and the input that it rejects."""

import re
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from explorer_payload import get_cells, parse_payload
from scipy import sparse

from lowdim import metrics, plot, poincare
from lowdim.plot._explorer import embeddings, payload


def read_payload(*arguments, **options):
    return parse_payload(plot.explore(*arguments, **options).html)


@pytest.mark.parametrize("make_frame", [dict, pd.DataFrame, pa.table])
def test_columns_are_classified_and_keep_their_values(rng, make_frame):
    columns = {
        "note": [f"a longer note {index}" for index in range(59)] + [None],
        "kind": ["b", "a", None] * 20,
        "cluster": [0, 1, 2] * 20,
        "value": rng.normal(size=60).tolist(),
        "key": [2**60 + index for index in range(60)],
    }
    result = read_payload(rng.normal(size=(60, 2)), make_frame(columns))
    kinds = [column["kind"] for column in result["columns"]]
    assert kinds == ["text", "categorical", "categorical", "continuous", "text"]
    assert (result["colorName"], result["textName"]) == ("kind", "note")
    for column in result["columns"]:
        expected = ["" if cell is None else str(cell) for cell in columns[column["name"]]]
        assert list(map(str, get_cells(column))) == expected


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.array([2**60 + 1, None], "Int64"), [str(2**60 + 1), ""]),
        (pd.Categorical([0.5, None]), ["0.5", ""]),
        (np.array(["2020-01-02", "NaT"], "M8[ns]"), ["2020-01-02", ""]),
        ([True, False], ["True", "False"]),
        ([["a", "b"], "\ud800"], ["['a', 'b']", "?"]),
        ([None, np.nan], ["", ""]),
    ],
)
def test_unusual_cells_become_text(column, expected):
    assert get_cells(read_payload(np.eye(2), {"a": column})["columns"][0]) == expected


def test_noise_label_applies_to_the_color_column_only():
    metadata = {"score": [-1, 0, 1], "cluster": [-1, 0, 1]}
    result = read_payload(np.eye(3, 2), metadata, color="cluster", noise_label=-1)
    assert list(map(get_cells, result["columns"])) == [["-1", "0", "1"], ["noise", "0", "1"]]


def test_page_omits_the_index_and_the_features(blobs):
    X = blobs + 4321
    frame = pd.DataFrame({"kind": ["a"] * 90}, index=[f"patient{i}" for i in range(90)])
    text = str(read_payload(blobs[:, :2], frame, X=X))
    assert "'kind'" in text
    assert "patient" not in text
    assert not re.search(r"\b43\d\d\.", text)


def test_page_forbids_requests_and_credits_deck():
    document = plot.explore(np.eye(2)).html
    (policy,) = re.findall('Content-Security-Policy" content="([^"]*)', document)
    assert policy.startswith("default-src 'none'; script-src 'sha256-")
    assert "Copyright (c) vis.gl contributors" in document


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_each_embedding_is_scored_in_its_geometry(blobs, convert):
    disk = poincare.exp(0, blobs[:, :2] / 3)
    result = read_payload({"a": disk, "b": disk}, disk=["b"], X=convert(blobs), metric="cosine")
    for entry, metric in zip(result["embeddings"], ["euclidean", "poincare"], strict=True):
        expected = metrics.neighbor_recall_samples(
            blobs, disk, metric="cosine", embedded_metric=metric
        )
        np.testing.assert_allclose(entry["recall"], expected, rtol=1e-6)


@pytest.mark.parametrize("disk", [False, True])
@pytest.mark.parametrize(("dims", "drawn_dims"), [(1, 2), (2, 2), (3, 3), (6, 2)])
def test_any_dimension_count_is_drawn(blobs, dims, drawn_dims, disk):
    (entry,) = read_payload(blobs[:, :dims] / 20, disk=disk, center=0 if disk else None)[
        "embeddings"
    ]
    assert len(entry["coordinates"]) == 90 * drawn_dims
    assert np.abs(entry["coordinates"]).max() <= 1
    assert (entry["geometry"] == "disk") == (disk and dims in (2, 6))
    assert bool(entry["caption"]) == (dims != drawn_dims)


@pytest.mark.parametrize(("offset", "unit"), [(1e12, 1), (0, 1e-200), (0, 1e300)])
def test_coordinates_keep_their_precision(offset, unit):
    (entry,) = read_payload(offset + unit * np.array([[0, 0], [1, 2], [4, 2]]))["embeddings"]
    np.testing.assert_allclose(entry["coordinates"], [-1, -0.5, -0.5, 0.5, 1, 0.5])


@pytest.mark.parametrize("sample_count", [1, 2, 30])
@pytest.mark.parametrize("text", ["", "it is 1", "identical words throughout"])
def test_identical_samples_have_no_cluster_names(sample_count, text):
    points = np.zeros((sample_count, 2))
    result = read_payload(points, {"t": [text] * sample_count}, text="t", X=points, disk=True)
    assert not any(result["embeddings"][0]["termNames"])


def test_clusters_are_named_by_their_distinctive_terms(blobs):
    topics = np.repeat(["violin", "planet", "river"], 30)
    documents = [f"The {topic} and {topic}s of sample {i}" for i, topic in enumerate(topics)]
    (names,) = read_payload(blobs[:, :2], {"text": documents})["embeddings"][0]["termNames"]
    assert {name for name, _ in names} == set(topics)
    assert all(name == topics[index] for name, index in names)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"embedding": [[0, 0], [np.nan, 0]]}, "embedding has NaN or infinity in row 1"),
        ({"embedding": {"a": [[np.inf]]}}, r"embedding\['a'\] has NaN or infinity in row 0"),
        ({"embedding": [1, 2]}, r"shape \(n_samples, n_components\), got \(2,\)"),
        ({"embedding": {"a": np.eye(2), "b": np.eye(3)}}, "counts {'a': 2, 'b': 3}"),
        ({"embedding": {}}, "one or more arrays"),
        ({"metadata": {"a": [1, 2, 3]}}, r"'a' .* each of the 2 samples, got shape \(3,\)"),
        ({"metadata": {1: [1, 2], "1": [1, 2]}}, "more than one column named '1'"),
        ({"metadata": [1, 2]}, "must be a data frame or a mapping"),
        ({"metadata": pd.Series([1, 2])}, "must be a data frame or a mapping"),
        ({"metadata": {"a": [1, 2]}, "color": "b"}, r"color='b' is not among .*\['a'\]"),
        ({"color": [1, 2]}, "color must be a column name, got list"),
        ({"text": "b"}, "text='b' is not among"),
        ({"ids": ["a"]}, "ids has 1 values for 2 samples"),
        ({"X": np.eye(3)}, "X has 3 samples, but embedding has 2"),
        ({"X": np.eye(2), "metric": "cityblocks"}, "metric must be"),
        ({"disk": True}, "row 0 of embedding has norm 1"),
        ({"disk": ["a"]}, "disk has 'a', but the embeddings are"),
        ({"center": 0}, "center requires disk=True"),
        ({"edges": [(0, 2)]}, "edges has 2, which is not among the nodes"),
    ],
)
def test_invalid_input_leaves_an_earlier_page_intact(tmp_path, options, message):
    path = tmp_path / "map.html"
    path.write_text("earlier")
    with pytest.raises((TypeError, ValueError), match=message):
        plot.explore(**{"embedding": np.eye(2)} | options, path=path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_oversized_input_is_refused_with_advice(monkeypatch):
    with pytest.raises(ValueError, match=r"at most 2,000,000\. Explore a random subsample"):
        plot.explore(np.zeros((embeddings.MAX_SAMPLE_COUNT + 1, 1)))
    monkeypatch.setattr(payload, "MAX_DATA_BYTES", 1_000_000)
    with pytest.raises(ValueError, match=r"limit of 1 MB\. Show fewer columns"):
        plot.explore(np.eye(2), {"a": ["x" * 1_000_000, "y"]})


def test_only_html_files_are_overwritten(tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n")
    page = plot.explore(np.eye(2), path=tmp_path / "page")
    page.save(tmp_path / "page")
    assert (tmp_path / "page").read_text("utf-8") == page.html
    with pytest.raises(FileExistsError, match="is not an HTML page"):
        page.save(tmp_path / "data.csv")


@pytest.mark.parametrize("library", ["arrow", "pandas"])
def test_typed_columns_keep_their_values(library):
    table = pa.table(
        {
            "id": [2**60 + 1, None],
            "time": pa.array([datetime(2020, 1, 1), datetime(2020, 1, 1, 2, 30)]),
            "local": pa.array([0, None], pa.timestamp("us", "Asia/Tokyo")),
            "duration": [timedelta(days=2), None],
            "price": [Decimal("1.25"), Decimal(2)],
            "tags": [["a", "b"], []],
            "code": [b"ab", b"c"],
        }
    )
    if library == "pandas":
        table = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    columns = read_payload(np.eye(2), table)["columns"]
    assert {column["name"]: get_cells(column) for column in columns} == {
        "id": ["1152921504606846977", ""],
        "time": ["2020-01-01T00:00:00", "2020-01-01T02:30:00"],
        "local": ["1970-01-01 09:00:00+09:00", ""],
        "duration": ["2 days, 0:00:00", ""],
        "price": [1.25, 2],
        "tags": ["['a', 'b']", "[]"],
        "code": ["ab", "c"],
    }
