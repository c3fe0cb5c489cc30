"""Each input format gives the features that were written."""

import bz2
import gzip
import io
import uuid
from compression import zstd
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
from cli_inputs import FEATURES, IDS, KINDS, ROW_COUNT, assert_features, get_coordinates, make_table
from numpy.testing import assert_allclose
from optional_libraries import import_anndata
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from lowdim import PCA

COMPRESSORS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".zst": zstd.compress}
CLASSES = np.arange(ROW_COUNT) % 3
SPARSE_FEATURES = FEATURES * (FEATURES > 8)


def format_matrix_market(matrix):
    scipy.io.mmwrite(stream := io.BytesIO(), matrix)
    return stream.getvalue()


def format_libsvm(matrix, **options):
    dump_svmlight_file(matrix, CLASSES[: len(matrix)], stream := io.BytesIO(), **options)
    return stream.getvalue()


def format_word_vectors(tokens, line_end="\n"):
    rows = zip(tokens, FEATURES, strict=True)
    return "".join(" ".join([token, *map(str, row)]) + line_end for token, row in rows)


CONTENTS = {
    "in.csv": make_table(SPARSE_FEATURES).to_csv(index=False).encode(),
    "sparse.mtx": format_matrix_market(sparse.coo_array(SPARSE_FEATURES)),
    "dense.mtx": format_matrix_market(SPARSE_FEATURES),
    "in.libsvm": format_libsvm(SPARSE_FEATURES, zero_based=False, comment="a comment"),
    "in.svm": format_libsvm(SPARSE_FEATURES, query_id=CLASSES),
}


@pytest.mark.parametrize("name", CONTENTS)
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_map_reads_compressed_text_formats(run_cli, name, suffix):
    Path(name + suffix).write_bytes(COMPRESSORS[suffix](CONTENTS[name]))
    _, summary = assert_features(run_cli, name + suffix, expected=SPARSE_FEATURES)
    assert len(summary["features"]) == 5


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.txt", CONTENTS["sparse.mtx"], "change its extension to .mtx"),
        ("train", format_libsvm(FEATURES), "change its extension to .libsvm"),
        ("in.txt", CONTENTS["in.libsvm"], "change its extension to .libsvm"),
        ("in.mtx", CONTENTS["sparse.mtx"].rsplit(b"\n", 9)[0], "Truncated"),
        ("in.mtx", CONTENTS["in.csv"], "Not a Matrix Market file"),
        (
            "in.mtx",
            format_matrix_market(FEATURES * 1j),
            "must be a non-empty array of real numbers",
        ),
        ("in.npy.gz", b"", "decompress the file"),
        ("in.csv.xz", b"", "extract the file first"),
    ],
    ids=range(8),
)
def test_map_reports_wrong_format(run_cli, name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(SystemExit, match=f"^lowdim: {name}: .*{message}"):
        run_cli("map", name)


@pytest.mark.parametrize("zero_based", [True, False])
def test_place_preserves_libsvm_feature_indices(run_cli, zero_based):
    Path("in.libsvm").write_bytes(format_libsvm(FEATURES, zero_based=zero_based))
    table, summary = assert_features(run_cli, "in.libsvm", "--save", "model")
    assert (list(table[summary["label"]].astype(int))) == list(CLASSES)
    batch = FEATURES[:4] * [0, 1, 1, 1, 0]
    Path("new.libsvm").write_bytes(format_libsvm(batch, zero_based=zero_based))
    transformed, _ = run_cli("place", "model", "new.libsvm")
    assert_allclose(get_coordinates(transformed), PCA(2).fit(FEATURES).transform(batch))


@pytest.mark.parametrize(
    ("name", "header", "line_end"),
    [("in.vec", "48 5\n", " \n"), ("in.vec", "", "\r\n"), ("glove.txt", "", "\n")],
)
def test_map_reads_word_vectors(run_cli, name, header, line_end):
    tokens = ["the", ",", '"', "1999", "nan", '"we', "of", 'said"', "#", '"a"b', *IDS[10:]]
    Path(name).write_text(header + format_word_vectors(tokens, line_end), newline="")
    table, summary = assert_features(run_cli, name)
    assert list(table[summary["id"]]) == tokens


ALIGNED_TABLE = make_table().assign(kind=[f'"{kind}"' for kind in KINDS])


@pytest.mark.parametrize(
    "content",
    [
        ALIGNED_TABLE.to_string(index=False),
        ALIGNED_TABLE.to_string(),
        make_table().to_string(index=False, header=False),
        "".join("".join(f"{value:<9}" for value in row) + '\t"a b"\r\n' for row in FEATURES),
    ],
    ids=["header", "index", "no header", "spaces and a tab"],
)
@pytest.mark.parametrize("flags", [[], ["--sep", "whitespace"]])
def test_map_reads_whitespace_aligned_columns(run_cli, content, flags):
    Path("in.txt").write_text(content)
    assert_features(run_cli, "in.txt", *flags)


def test_hierarchy_reads_whitespace_aligned_edges(run_cli):
    Path("edges.txt").write_text("".join(f"{node:4}{node // 3:4}\n" for node in range(1, 40)))
    assert len(run_cli("hierarchy", "edges.txt")[0]) == 40


VECTOR_FORMATS = {
    "list": lambda row: str(row.tolist()),
    "JSON": lambda row: str(row.tolist()).replace(" ", ""),
    "array": lambda row: np.array2string(row, max_line_width=20),
    "NumPy scalars": lambda row: str(list(row)),
}


@pytest.mark.parametrize("format_vector", VECTOR_FORMATS.values(), ids=VECTOR_FORMATS)
@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("columns", [{}, {"text": [f"a b, {name}" for name in IDS]}])
def test_map_reads_text_column_of_vectors(run_cli, format_vector, separator, columns):
    expected = FEATURES.copy()
    vectors = list(map(format_vector, FEATURES))
    vectors[3], expected[3] = None, np.nan
    pd.DataFrame(columns | {"vector": vectors}).to_csv("in.csv", index=False, sep=separator)
    assert_features(run_cli, "in.csv", expected=expected)


def test_map_does_not_parse_citation_as_vector(run_cli):
    make_table().assign(note=["see [1,2] below", *["to be done"] * 47]).to_csv("in.csv")
    assert assert_features(run_cli, "in.csv")[0]["note"][0] == "see [1,2] below"


def test_map_reads_vector_column_without_header(run_cli):
    pd.DataFrame({"id": IDS, "v": FEATURES.tolist()}).to_csv("in.csv", index=False, header=False)
    assert_features(run_cli, "in.csv")


@pytest.mark.parametrize(
    ("cell", "message"),
    [("[1, 2]", "equal length"), ("[1 2 ... 4 5]", "truncated"), ("failed", "vectors of numbers")],
)
def test_map_reports_malformed_vector(run_cli, cell, message):
    vectors = [*map(str, FEATURES[1:].tolist()), cell]
    make_table().assign(v=vectors).to_csv("in.csv", index=False)
    with pytest.raises(SystemExit, match=f"'v'.*{message}"):
        run_cli("map", "in.csv")
    assert_features(run_cli, "in.csv", "--drop", "v")


@pytest.mark.parametrize(
    ("id_name", "ids", "header"),
    [
        ("sample", [f"{letter}x" for letter in map(chr, range(192, 240))], [3.5, 1.5, 9.5, 2, 7]),
        ("tube", IDS, [40, 10, 30, 20, 50]),
        (None, None, [400.5, 410.5, 420.5, 430.5, 440.5]),
    ],
)
def test_map_requires_header_flag_for_numeric_header(run_cli, id_name, ids, header):
    table = make_table().set_axis(header, axis=1)
    table.assign(**{id_name: ids} if ids else {}).to_csv("in.csv", index=False)
    with pytest.raises(SystemExit, match="pass --header or --no-header"):
        run_cli("map", "in.csv")
    assert_features(run_cli, "in.csv", "--header")


@pytest.mark.parametrize(("row_count", "period"), [(48, 3), (1500, 2), (2500, 3)])
def test_map_rejects_numeric_column_with_placeholders(run_cli, rng, row_count, period):
    table = make_table(rng.normal(size=(row_count, 5))).astype(object)
    table.loc[table.index % period != 1, "c"] = "below limit"
    table.to_csv("in.csv", index=False)
    with pytest.raises(SystemExit, match="row 1 of column 'c' is 'below limit'"):
        run_cli("map", "in.csv")


@pytest.mark.parametrize("name", ["in.csv", "in.xlsx", "in.parquet", "in.npy"])
def test_map_reads_boolean_table(run_cli, name):
    table = make_table() > 8
    writers = {
        "in.csv": lambda: table.to_csv(name, index=False),
        "in.xlsx": lambda: table.to_excel(name, index=False),
        "in.parquet": lambda: table.to_parquet(name),
        "in.npy": lambda: np.save(name, table),
    }
    writers[name]()
    assert_features(run_cli, name, expected=table.to_numpy(float))


def test_keep_flag_makes_boolean_column_a_feature(run_cli):
    make_table().assign(smoker=["TRUE", "FALSE", "NA"] * 16).to_csv("in.csv", index=False)
    assert assert_features(run_cli, "in.csv")[1]["label"] == "smoker"
    expected = np.column_stack([FEATURES, [1, 0, np.nan] * 16])
    table, _ = assert_features(
        run_cli, "in.csv", "--keep", "smoker", "--save", "m", expected=expected
    )
    assert_allclose(get_coordinates(run_cli("place", "m", "in.csv")[0]), get_coordinates(table))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(500, 500 + 2 * ROW_COUNT, 2),
        pd.RangeIndex(ROW_COUNT, name="patient"),
        pd.Index(np.arange(ROW_COUNT) / 4, name="time"),
        pd.MultiIndex.from_arrays([CLASSES, np.arange(ROW_COUNT) * 2.5]),
    ],
    ids=range(4),
)
def test_map_copies_parquet_index_to_output(run_cli, index):
    make_table().set_axis(index).to_parquet("in.parquet")
    table, _ = assert_features(run_cli, "in.parquet")
    assert_allclose(table.iloc[:, :-2].astype(float), index.to_frame())


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_map_reads_parquet_extension_types(run_cli, output):
    ids = [uuid.UUID(int=row) for row in range(ROW_COUNT)]
    columns = {
        "key": pa.array([identifier.bytes for identifier in ids], pa.uuid()),
        "kind": pa.array(KINDS, pa.string_view()),
        "empty": pa.nulls(ROW_COUNT),
        "extra": pa.array(["{}"] * ROW_COUNT, pa.json_()),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(FEATURES),
    }
    pq.write_table(pa.table(columns), "in.parquet")
    table, summary = run_cli("map", "in.parquet", "--method", "pca", output=output)
    assert_allclose(get_coordinates(table), PCA(2).fit_transform(FEATURES))
    assert (list(table[summary["id"]]), list(table["kind"])) == (list(map(str, ids)), KINDS)


def test_map_preserves_order_and_columns_of_parquet_directory(run_cli):
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for part in range(12):
        table = make_table()[4 * part : 4 * part + 4]
        table.assign(**{"note": "late"} if part else {}).to_parquet(f"parts/part.{part}.parquet")
    assert list(assert_features(run_cli, "parts")[0]["note"]) == [""] * 4 + ["late"] * 44
    with pytest.raises(SystemExit, match="would overwrite the input"):
        run_cli("map", "parts", output="parts/part.0.parquet")


def test_parquet_partition_keys_are_not_features(run_cli):
    years = np.repeat([2023, 2024], ROW_COUNT // 2)
    make_table().assign(year=years).to_parquet("in.parquet", partition_cols=["year"])
    assert list(assert_features(run_cli, "in.parquet")[0]["year"].astype(int)) == list(years)


def write_tenx(directory, counts, gene_rows, prefix="", suffix=".gz", gene_file="features.tsv"):
    Path(directory).mkdir()
    contents = {
        "matrix.mtx": format_matrix_market(sparse.coo_array(counts.T)),
        "barcodes.tsv": "\n".join(IDS[: len(counts)]).encode(),
        gene_file: "\n".join(map("\t".join, gene_rows)).encode(),
    }
    for name, content in contents.items():
        Path(directory, prefix + name + suffix).write_bytes(COMPRESSORS[suffix](content))


def test_map_reads_and_validates_tenx_directories(run_cli, rng):
    counts = rng.poisson(2, size=(ROW_COUNT, 61))
    genes = [(f"ENSG{gene}", f"G{gene}", "Gene Expression") for gene in range(60)]
    write_tenx("new", counts, [*genes, ("CD3", "CD3", "Antibody Capture")])
    expected = counts[:, :60].astype(float)
    table, summary = assert_features(run_cli, "new", "--save", "model", expected=expected)
    assert (list(table["barcode"]), summary["features"][:2]) == (IDS, ["G0", "G1"])
    assert "47 principal components" in " ".join(
        run_cli("map", "new", output="new/out.csv")[1]["report"]
    )

    reversed_genes = [gene[:2] for gene in genes[::-1]]
    write_tenx("old", counts[:5, 59::-1], reversed_genes, "GSM1_", "", "genes.tsv")
    assert_allclose(
        get_coordinates(run_cli("place", "model", "old")[0]), get_coordinates(table)[:5]
    )
    with pytest.raises(SystemExit, match="would overwrite the input"):
        run_cli("map", "old", output="old/GSM1_genes.tsv")
    Path("old/GSM1_barcodes.tsv").write_text("only one\n")
    with pytest.raises(SystemExit, match=r"1 barcodes, but its matrix has .* 5 columns"):
        run_cli("map", "old")
    Path("old/GSM1_barcodes.tsv").unlink()
    with pytest.raises(SystemExit, match=r"must contain one barcodes\.tsv, found none"):
        run_cli("map", "old")


TRANSPOSED = make_table().set_axis(IDS).T
TRANSPOSED_WRITERS = {
    "index.tsv": lambda path: TRANSPOSED.to_csv(path, sep="\t"),
    "named.csv": lambda path: TRANSPOSED.to_csv(path, index_label="gene"),
    "in.xlsx": TRANSPOSED.to_excel,
    "in.parquet": TRANSPOSED.to_parquet,
    "in.h5ad": lambda path: import_anndata().AnnData(TRANSPOSED).write_h5ad(path),
    "bare.csv": lambda path: TRANSPOSED.to_csv(path, index=False, header=False),
    "bare.npy": lambda path: np.save(path, FEATURES.T),
    "bare.mtx": lambda path: scipy.io.mmwrite(path, sparse.coo_array(FEATURES.T)),
}


@pytest.mark.parametrize("name", TRANSPOSED_WRITERS)
def test_transpose_flag_applies_to_each_format(run_cli, name):
    TRANSPOSED_WRITERS[name](name)
    table, summary = assert_features(run_cli, name, "--transpose")
    if not name.startswith("bare"):
        assert (list(table[summary["id"]]), summary["features"]) == (IDS, list("abcde"))


def test_column_flags_refer_to_rows_of_transposed_table(run_cli):
    table = make_table().assign(kind=KINDS).set_axis(IDS)
    table.loc["s7", "a"] = np.nan
    table.T.assign(description="a gene").to_csv("in.csv")
    with pytest.raises(SystemExit, match="'description' contains text: pass --drop"):
        run_cli("map", "in.csv", "--transpose")
    flags = ["--transpose", "--label", "kind", "--drop", "description", "--drop", "e"]
    output, _ = assert_features(run_cli, "in.csv", *flags, expected=table[list("abcd")].to_numpy())
    assert list(output["kind"]) == KINDS


def test_numeric_feature_names_are_not_transposed_into_a_sample(run_cli):
    TRANSPOSED.set_axis(range(400, 450, 10)).to_csv("in.csv", index_label="nm")
    with pytest.raises(SystemExit, match="pass --id 'nm' or --keep 'nm'"):
        run_cli("map", "in.csv", "--transpose")
    assert (
        assert_features(run_cli, "in.csv", "--transpose", "--id", "nm")[1]["features"][0] == "400"
    )


@pytest.mark.parametrize(
    "flags",
    [
        "--scale",
        "--scale --metric cosine",
        "--scale --metric correlation",
        "--scale --metric manhattan",
        "--scale --metric cosine --pca 3",
        "--metric cosine",
    ],
)
def test_commands_match_across_sparse_and_dense_input(run_cli, flags):
    np.save("in.npy", SPARSE_FEATURES)
    sparse.save_npz("in.npz", sparse.csr_array(SPARSE_FEATURES))
    np.save("new.npy", SPARSE_FEATURES[:9] * 1.5)
    sparse.save_npz("new.npz", sparse.csr_array(SPARSE_FEATURES[:9] * 1.5))
    silhouettes, novelties = [], []
    for name in ("in.npy", "in.npz"):
        _, summary = run_cli("cluster", name, "-k", "4", "--method", "average", *flags.split())
        silhouettes.append(summary["scores"][0]["silhouette"])
        run_cli("map", name, "--save", "model", *flags.split())
        novelties += [
            run_cli("place", "model", new)[0]["novelty"] for new in ("new.npy", "new.npz")
        ]
    assert silhouettes[0] == pytest.approx(silhouettes[1])
    assert_allclose(np.array(novelties, float), np.array(novelties[:1] * 4, float), rtol=1e-4)


@pytest.mark.parametrize("method", ["pca", "cosne", "htsne", "horopca"])
def test_map_accepts_sparse_input_with_each_method(run_cli, method):
    np.save("in.npy", SPARSE_FEATURES / 60)
    sparse.save_npz("in.npz", sparse.csr_array(SPARSE_FEATURES / 60))
    expected = get_coordinates(run_cli("map", "in.npy", "--method", method)[0], method)
    table, _ = run_cli("map", "in.npz", "--method", method, "--save", "model")
    assert_allclose(get_coordinates(table, method), expected, atol=1e-9)
    assert_allclose(
        get_coordinates(run_cli("place", "model", "in.npz")[0], method), expected, atol=1e-9
    )
