"""Each file dialect gives the same result as a standard CSV, or an actionable error message."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from optional_libraries import import_anndata
from scipy import sparse

from lowdim import PCA
from lowdim._io.features import read_features
from lowdim._io.options import ReadOptions
from lowdim._io.report import Report

IDS = [f"{row:03}" for row in range(40)]
KINDS = ["crème", "thé, vert"] * 20
VALUES = np.random.default_rng(0).normal(2000, 900, size=(40, 3)).round(2)
VALUES[3] *= -1
FRAME = pd.DataFrame({"id": IDS, "kind": KINDS} | dict(zip("abc", VALUES.T, strict=True)))
STANDARD_CSV = FRAME.to_csv(index=False)
GERMAN_CSV = FRAME.to_csv(index=False, sep=";", decimal=",")
LINES = STANDARD_CSV.splitlines(keepends=True)
NUMERIC_FRAME = FRAME[["a", "b", "c"]]


def format_csv(number_format, sep=",", **translations):
    cells = NUMERIC_FRAME.map(
        lambda value: number_format.format(value).translate(str.maketrans(translations))
    )
    return FRAME.assign(**cells).to_csv(index=False, sep=sep)


def insert_line(line, line_index=5):
    return "".join([*LINES[:line_index], line, *LINES[line_index:]])


@pytest.fixture
def run_pca_map(run_cli, tmp_path):
    """Runs `map` with full-rank PCA, whose scores depend on every parsed value."""

    def run(content, *flags, name="in.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return run_cli("map", name, "--method", "pca", "--dims", "3", *flags)

    return run


def assert_pca_scores(table, values=VALUES):
    expected = PCA(3).fit_transform(values)
    assert_allclose(table[["pca1", "pca2", "pca3"]].astype(float), expected, atol=1e-8)


CSV_DIALECTS = {
    "clean": STANDARD_CSV,
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "decimal commas": GERMAN_CSV,
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": format_csv("{:,.2f}"),
    "German thousands": format_csv("{:,.2f}", ";", **{",": ".", ".": ","}),
    "French thousands": format_csv("{:,.2f}", "\t", **{",": "\u202f", ".": ",", "-": "\u2212"}),
    "money": format_csv("${:,.2f}"),
    "exponents": format_csv("{:+.6E}"),
    "padded": format_csv(" {} "),
    "byte-order mark": "\ufeff" + STANDARD_CSV,
    "CRLF": STANDARD_CSV.replace("\n", "\r\n"),
    "CR": STANDARD_CSV.replace("\n", "\r"),
    "mixed ends": STANDARD_CSV.replace("\n", "\r\n", 7),
    "no last end": STANDARD_CSV.rstrip(),
    "empty lines": "\n,,,,\n" + insert_line("\n   \n") + "\n\n",
    "title": "My flowers, by kind\n\n" + STANDARD_CSV,
    "padded title": "Flowers 2024;;;;\nSaved by:;me;;;\n;;;;\n" + GERMAN_CSV,
    "Excel's hint": "sep=;\n" + GERMAN_CSV,
    "trailing separators": STANDARD_CSV.replace("\n", ",\n"),
    "trailing separators in the rows": LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    "margin": "".join("," + line for line in LINES),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
}


@pytest.mark.parametrize("content", CSV_DIALECTS.values(), ids=CSV_DIALECTS)
def test_map_reads_each_csv_dialect(run_pca_map, content):
    table, summary = run_pca_map(content, "--id", "id")
    assert_pca_scores(table)
    assert (list(table["id"]), list(table["kind"])) == (IDS, KINDS)
    assert (summary["features"], summary["label"]) == (["a", "b", "c"], "kind")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_map_requires_encoding_flag_for_non_utf8(run_pca_map, encoding):
    with pytest.raises(SystemExit, match="not valid utf-8 text: pass --encoding"):
        run_pca_map(GERMAN_CSV.encode(encoding), "--id", "id")
    table, _ = run_pca_map(None, "--id", "id", "--encoding", encoding)
    assert list(table["kind"]) == KINDS


def test_map_reports_invalid_byte_at_end_of_large_file(run_pca_map):
    content = (LINES[0] + "".join(LINES[1:]) * 600).encode() + "9,é,1,2,3\n".encode("cp1252")
    with pytest.raises(SystemExit, match="pass --encoding"):
        run_pca_map(content, "--id", "id")


def test_map_reads_gzip(run_pca_map):
    table, _ = run_pca_map(
        gzip.compress(CSV_DIALECTS["title"].encode()), "--id", "id", name="in.CSV.GZ"
    )
    assert_pca_scores(table)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sep": " "},
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "decimal": ","},
        {"sep": " ", "decimal": ","},
    ],
)
def test_map_reads_headerless_table(run_pca_map, options):
    table, summary = run_pca_map(
        "\ufeff" + NUMERIC_FRAME.to_csv(index=False, header=False, **options)
    )
    assert_pca_scores(table)
    assert summary["features"] == ["column1", "column2", "column3"]


@pytest.mark.parametrize(
    "content",
    [
        NUMERIC_FRAME.to_csv(),
        NUMERIC_FRAME.to_csv(quoting=2),
        NUMERIC_FRAME.to_csv(index_label=False, sep="\t"),
        NUMERIC_FRAME.to_csv(index_label="Unnamed: 0"),
        pd.DataFrame(VALUES).to_csv(),
    ],
    ids=["pandas", "write.csv", "write.table", "saved twice", "numbered columns"],
)
def test_map_uses_unnamed_index_as_id(run_pca_map, content):
    table, summary = run_pca_map(content)
    assert_pca_scores(table)
    assert list(table[summary["id"]]) == [str(row) for row in range(40)]


def test_map_does_not_treat_unnamed_feature_as_index(run_pca_map):
    content = "a,b\n" + NUMERIC_FRAME.to_csv(index=False, header=False)
    with pytest.raises(SystemExit, match=r"first column has no name.* --keep 'index'"):
        run_pca_map(content)
    assert_pca_scores(run_pca_map(content, "--keep", "index")[0])


def test_map_detects_numeric_header_or_requires_flag(run_pca_map):
    assert_pca_scores(run_pca_map(pd.DataFrame(VALUES).to_csv(index=False))[0])
    years = NUMERIC_FRAME.set_axis([2001, 2002, 2005], axis=1).to_csv(index=False)
    with pytest.raises(SystemExit, match="pass --header or --no-header"):
        run_pca_map(years)
    assert_pca_scores(run_pca_map(years, "--header")[0])
    assert_pca_scores(run_pca_map(years, "--no-header")[0], np.vstack([[2001, 2002, 2005], VALUES]))


def test_map_resolves_decimal_separator_or_requires_flag(run_pca_map):
    values = np.random.default_rng(1).integers(1000, 9999, size=(40, 3))
    content = pd.DataFrame(values / 1000, columns=list("abc")).to_csv(
        index=False, sep=";", float_format="%.3f"
    )
    with pytest.raises(SystemExit, match=r"may be \d\.\d+ or \d{4}: pass --decimal"):
        run_pca_map(content)
    assert_pca_scores(run_pca_map(content, "--decimal", ".")[0], values / 1000)
    assert_pca_scores(run_pca_map(content, "--decimal", ",")[0], values)
    assert_pca_scores(run_pca_map(content.replace(";", ","))[0], values / 1000)
    assert_pca_scores(
        run_pca_map(content + "1,5;2.000;3.000\n")[0], np.vstack([values, [1.5, 2000, 3000]])
    )


def test_map_parses_percentages(run_pca_map):
    assert_pca_scores(run_pca_map(format_csv("{}%"), "--id", "id")[0], VALUES / 100)


MALFORMED_TABLES = {
    "": "the file is empty",
    LINES[0]: "no rows below the header",
    insert_line("9,x,1,2\n"): "'9,x,1,2' has 4 cells delimited by ',', but the table has 5",
    insert_line("9,x,1,2,3,4\n", 1): "has 6 cells",
    STANDARD_CSV + "Source: a survey\n": "'Source: a survey' has 1 cells",
    insert_line("9,x,1,inf,3\n"): "row 5 of column 'b' is 'inf'",
    insert_line("9,x,1,<0.5,3\n"): "row 5 of column 'b' is '<0.5'",
    insert_line('9,x,1,"2,5",3\n'): "row 5 of column 'b' is '2,5'",
    insert_line(LINES[0]): "row 5 of column 'a' is 'a'",
    insert_line(",,cm,cm,kg\n", 1): "row 1 of column 'a' is 'cm'",
    format_csv("{} kg"): "column 'a' is '.* kg'",
    insert_line('9,"x,1,2,3\n8,y",1,2,3\n'): "row 5 of column 'kind' has an unclosed quote",
    STANDARD_CSV
    + "Total,,"
    + ",".join(f"{v:.2f}" for v in VALUES.sum(axis=0)): "sum of the other rows",
    "id,kind\n1,x\n2,y\n": "no numeric columns",
}


@pytest.mark.parametrize(
    ("content", "message"), MALFORMED_TABLES.items(), ids=range(len(MALFORMED_TABLES))
)
def test_map_reports_malformed_table(run_pca_map, content, message):
    with pytest.raises(SystemExit, match=f"^lowdim: in.csv: .*{message}"):
        run_pca_map(content, "--id", "id")


@pytest.mark.parametrize("cell", ["", "NaN"])
def test_missing_error_names_the_cell(run_pca_map, cell):
    with pytest.raises(SystemExit, match="row 5 of column 'b' has a missing value"):
        run_pca_map(insert_line(f"9,x,1,{cell},3\n"), "--id", "id", "--missing", "error")


@pytest.mark.parametrize(
    "first_row", ["1.5,2.5\n", ",1.5,2.5\n", "1.5,2.5,oops\n", "1.5,,\n", "NA,NA,NA\n"]
)
def test_map_does_not_treat_malformed_first_row_as_header(run_pca_map, first_row):
    with pytest.raises(SystemExit, match=r"--header|--skip|has a missing value"):
        run_pca_map(first_row + NUMERIC_FRAME.to_csv(index=False, header=False))


def test_cluster_requires_sep_flag_for_single_decimal_comma_column(run_cli, tmp_path):
    (tmp_path / "in.csv").write_text(NUMERIC_FRAME[["a"]].to_csv(index=False, sep=";", decimal=","))
    with pytest.raises(SystemExit, match="pass --sep"):
        run_cli("cluster", "in.csv", "-k", "2")
    assert run_cli("cluster", "in.csv", "-k", "2", "--sep", ";")[1]["features"] == ["a"]


def test_map_reads_multiline_cells(run_pca_map):
    kinds = ["one, two,\nthree, 4, 5", "six"] * 20
    table, _ = run_pca_map(FRAME.assign(kind=kinds).to_csv(index=False), "--id", "id")
    assert list(table["kind"]) == kinds


def test_skip_flag_ignores_leading_lines(run_pca_map):
    content = "1,2,3,4,5\nnot,part,of,the,table\n" + STANDARD_CSV
    assert_pca_scores(run_pca_map(content, "--id", "id", "--skip", "2")[0])


def test_map_deduplicates_column_names(run_pca_map):
    table, summary = run_pca_map(NUMERIC_FRAME.set_axis(list("aaa"), axis=1).to_csv(index=False))
    assert_pca_scores(table)
    assert summary["features"] == ["a", "a.1", "a.2"]


def test_map_reads_excel_workbook(run_pca_map, tmp_path):
    FRAME.to_excel(tmp_path / "in.xlsx", index=False, startrow=3, startcol=1, sheet_name="data")
    workbook = openpyxl.load_workbook(tmp_path / "in.xlsx")
    workbook["data"]["B1"] = "A title"
    workbook.create_sheet("unused")
    workbook.save(tmp_path / "in.xlsx")
    table, _ = run_pca_map(None, "--id", "id", name="in.xlsx")
    assert_pca_scores(table)
    assert (list(table["id"]), list(table["kind"])) == (IDS, KINDS)

    workbook["unused"]["A1"] = "notes"
    workbook.save(tmp_path / "in.xlsx")
    with pytest.raises(SystemExit, match="'data', 'unused': select one with --sheet"):
        run_pca_map(None, "--id", "id", name="in.xlsx")
    assert_pca_scores(run_pca_map(None, "--id", "id", "--sheet", "data", name="in.xlsx")[0])


def test_map_reads_parquet(run_pca_map, tmp_path):
    typed = FRAME.astype({"kind": "category"}).assign(day=pd.Timestamp("2024-05-06"))
    typed.set_index("id").to_parquet(tmp_path / "in.parquet")
    table, summary = run_pca_map(None, name="in.parquet")
    assert_pca_scores(table)
    assert (list(table["id"]), summary["id"], summary["label"]) == (IDS, "id", "kind")

    pd.DataFrame({"text": KINDS, "vector": list(VALUES)}).to_parquet(tmp_path / "in.parquet")
    assert_pca_scores(run_pca_map(None, name="in.parquet")[0])
    pd.DataFrame({"vector": [[1.0], [1.0, 2.0]]}).to_parquet(tmp_path / "in.parquet")
    with pytest.raises(SystemExit, match="'vector' must contain scalars or numeric vectors"):
        run_pca_map(None, name="in.parquet")


def test_map_reads_npy_and_npz(run_pca_map, tmp_path):
    np.save(tmp_path / "in.npy", np.column_stack([VALUES, np.arange(40) % 2]))
    with pytest.raises(SystemExit, match="--label 'column4'"):
        run_pca_map(None, name="in.npy")
    assert_pca_scores(run_pca_map(None, "--label", "column4", name="in.npy")[0])

    np.savez(tmp_path / "in.npz", images=VALUES[:, None], kinds=KINDS)
    table, summary = run_pca_map(None, name="in.npz")
    assert_pca_scores(table)
    assert (list(table["kinds"]), summary["label"]) == (KINDS, "kinds")
    np.savez(tmp_path / "in.npz", x=VALUES, other=VALUES[:5])
    with pytest.raises(SystemExit, match="select one with --array"):
        run_pca_map(None, name="in.npz")
    assert_pca_scores(run_pca_map(None, "--array", "x", name="in.npz")[0])
    sparse.save_npz(tmp_path / "in.npz", sparse.coo_array(VALUES))
    assert_pca_scores(run_pca_map(None, name="in.npz")[0])


def test_map_rejects_pickled_arrays(run_pca_map, tmp_path):
    np.save(tmp_path / "in.npy", np.array([[{}]]))
    with pytest.raises(SystemExit, match="Pickled objects are not read"):
        run_pca_map(None, name="in.npy")


@pytest.mark.parametrize("extension", ["npy", "npz", "xlsx", "parquet", "h5ad", "csv.gz", "xls"])
def test_map_rejects_content_that_mismatches_extension(run_pca_map, extension):
    if extension == "h5ad":
        import_anndata()
    with pytest.raises(SystemExit, match=f"^lowdim: in.{extension}: "):
        run_pca_map(STANDARD_CSV, name=f"in.{extension}")


ROW_INDICES = np.arange(40)


@pytest.mark.parametrize(
    ("name", "column", "flag"),
    [
        ("n", ROW_INDICES + 1, "--id"),
        ("n", ROW_INDICES * 7 % 40, "--id"),
        ("n", ROW_INDICES**2, "--id"),
        ("code", [f"{row * 7 % 11:03}" for row in ROW_INDICES], "--id"),
        ("patient_id", ROW_INDICES * 7919 % 1009, "--id"),
        ("Class", ROW_INDICES * 7 % 25, "--label"),
        ("v", ROW_INDICES % 3, "--label"),
    ],
)
def test_map_requires_flag_for_id_or_label_column(run_pca_map, name, column, flag):
    content = NUMERIC_FRAME.assign(**{name: column}).to_csv(index=False)
    with pytest.raises(SystemExit, match=f"pass {flag} '{name}' or --drop"):
        run_pca_map(content)
    assert_pca_scores(run_pca_map(content, flag, name)[0])
    assert name not in run_pca_map(content, "--drop", name)[0]
    assert name in run_pca_map(content, "--keep", name)[1]["features"]


def test_map_detects_sorted_label_column_among_counts(run_pca_map, digits):
    order = np.argsort(digits[1])
    frame = pd.DataFrame(digits[0][order]).add_prefix("p")
    assert len(run_pca_map(frame.to_csv(index=False))[1]["features"]) == 64
    with pytest.raises(SystemExit, match="sorted by its 10 values"):
        run_pca_map(frame.assign(v=digits[1][order]).to_csv(index=False))


def test_map_requires_scale_flag_for_dominant_feature(run_pca_map):
    values = VALUES * [1, 1000, 1]
    content = pd.DataFrame(values, columns=list("abc")).to_csv(index=False)
    with pytest.raises(SystemExit, match=r"dominated by 'b', .* --scale .* --no-scale"):
        run_pca_map(content)
    assert run_pca_map(content, "--no-scale")[1]["explained_variance"] == pytest.approx(1)
    assert_pca_scores(run_pca_map(content, "--scale")[0], VALUES / VALUES.std(axis=0))


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("id_format", ["person {}", "plate 7 well {}", "7 1 {}"])
@pytest.mark.parametrize("id_name", ["name", "sample name"])
def test_spaces_in_ids_are_not_separators(tmp_path, separator, id_format, id_name):
    ids, values = [id_format.format(row) for row in range(40)], VALUES[:, 0].astype(int)
    path = tmp_path / "in.csv"
    pd.DataFrame({id_name: ids, "a": values}).to_csv(path, index=False, sep=separator)
    data = read_features(ReadOptions(path, id=id_name), Report())
    assert data.passthrough_columns[id_name].to_pylist() == ids
    assert data.features.ravel().tolist() == values.tolist()
