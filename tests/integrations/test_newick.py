import gzip
import sys

import pytest

from lowdim import read_newick

PAIRS = [("feline", "mammal"), ("cat", "feline"), ("lion", "feline"), ("dog", "mammal")]


@pytest.fixture
def read_text(tmp_path):
    def read(text, **options):
        (tmp_path / "tree.nwk").write_bytes(text.encode(options.get("encoding", "utf-8")))
        return read_newick(tmp_path / "tree.nwk", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "((cat:1,lion:2)feline:0.5,dog:0)mammal;",
        "\ufeff(\r\n  (cat : 1, lion:2e0) feline:.5,\r\n\tdog:0.0\r\n)mammal:9;\r\n\r\n",
        "[&R] [a, (b);] (('cat'[&x={1,2}]:1,lion:[&rate=3]2)feline:0.5[&&NHX:B=9],dog:0)mammal;",
    ],
)
def test_reader_returns_names_and_lengths(read_text, text):
    expected = [(*pair, length) for pair, length in zip(PAIRS, [0.5, 1, 2, 0], strict=True)]
    assert read_text(text) == expected
    assert read_text(text, weights=False) == PAIRS


def test_reader_accepts_compression_and_encoding(read_text, tmp_path):
    (tmp_path / "tree.nwk.gz").write_bytes(gzip.compress(b"((cat,lion)feline,dog)mammal;"))
    assert read_newick(str(tmp_path / "tree.nwk.gz")) == PAIRS
    assert read_text("(é,b)c;", encoding="cp1252") == [("é", "c"), ("b", "c")]


def test_names_are_preserved(read_text):
    edges = read_text("('a (b), c:d;','it''s',Homo_sapiens,'[x]',A,a,007)root;")
    assert [child for child, _ in edges] == [
        "a (b), c:d;",
        "it's",
        "Homo_sapiens",
        "[x]",
        "A",
        "a",
        "007",
    ]


@pytest.mark.parametrize("label", ["", "100", "0.95", "80.1/95", "1e-05", "[95]"])
def test_inner_nodes_without_names_are_named_after_leaves(read_text, label):
    assert dict(read_text(f"((a,b){label},(c,d){label});")) == {
        **dict.fromkeys("ab", "mrca(a, b)"),
        **dict.fromkeys("cd", "mrca(c, d)"),
        **dict.fromkeys(["mrca(a, b)", "mrca(c, d)"], "mrca(a, c)"),
    }


def test_numbers_are_names_if_every_node_has_its_own(read_text):
    assert read_text("((1,2)4,3)5;") == [("4", "5"), ("1", "4"), ("2", "4"), ("3", "5")]
    assert dict(read_text("((1,2)100,3);"))["1"] == "mrca(1, 2)"


def test_distinct_nodes_get_distinct_names(read_text):
    assert len(dict(read_text("(,,(,),((leaf1)));"))) == 8
    with pytest.warns(UserWarning, match="several nodes are named 'a'"):
        assert read_text("(a,a)b;") == [("a", "b"), ("a.1", "b")]


def test_depth_may_exceed_recursion_limit(read_text):
    limit = sys.getrecursionlimit()
    depth = 3 * limit
    edges = read_text("(" * depth + "first" + "".join(f",t{i})" for i in range(depth)) + ";")
    assert (len(dict(edges)), sys.getrecursionlimit()) == (2 * depth, limit)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("a;", "at least two nodes"),
        ("(a,b);\n(a,c);", "one Newick tree, got 2"),
        ("((a,b),c;", "invalid Newick at line 1"),
        ("((a,b),c:0.1", "invalid Newick"),
        ("(a,\nb:x);", "line 2.*Invalid edge length: 'x'"),
        ("('a,b);", "invalid Newick"),
        ("(a:1,b)c;", "not those of 'b'.*weights=False"),
        ("#NEXUS\nbegin trees;", "NEXUS format"),
    ],
)
def test_reader_rejects_invalid_files(read_text, text, message):
    with pytest.raises(ValueError, match=message):
        read_text(text)
