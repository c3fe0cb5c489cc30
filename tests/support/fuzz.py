"""Fuzzes a file reader: python tests/support/fuzz.py model|edges|table SECONDS.

Requires atheris. Any exception other than ValueError is a failure, and the failing input is saved
in the working directory.
"""

import contextlib
import io
import json
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["lowdim"]):
    import lowdim
    from lowdim._io.edges import read_edges
    from lowdim._io.features import read_features
    from lowdim._io.options import ReadOptions
    from lowdim._io.report import Report
    from lowdim._serialization import archive  # noqa: F401

MODELS = sorted((Path(__file__).parents[1] / "models").glob("*/*.lowdim"))
REPLACEMENT_VALUES = [
    None,
    -1,
    0,
    2**40,
    1e308,
    "",
    [],
    {},
    True,
    *({"array": index} for index in range(12)),
]


def iterate_entries(tree):
    for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(item, dict | list):
            yield from iterate_entries(item)


def corrupt_array(provider, content):
    array = np.load(io.BytesIO(content))
    mutations = [
        lambda: array.ravel()[: provider.ConsumeIntInRange(0, array.size)],
        lambda: array[:-1] if array.ndim else array,
        lambda: array.T,
        lambda: array.astype(provider.PickValueInList(["f2", "f4", "i8", "u1", "?", "c8", "U3"])),
        lambda: np.full_like(
            array, provider.PickValueInList([0, -1, 100, 2**31 - 1, np.nan, 1e30])
        ),
    ]
    np.save(file := io.BytesIO(), provider.PickValueInList(mutations)())
    return file.getvalue()


def fuzz_model(data, path):
    """Corrupts the members of an archive with valid checksums, then loads and calls the model."""
    provider = atheris.FuzzedDataProvider(data)
    with zipfile.ZipFile(provider.PickValueInList(MODELS)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("model.json"))
    for _ in range(provider.ConsumeIntInRange(1, 3)):
        if members and provider.ConsumeBool():
            name = provider.PickValueInList(list(members))
            with contextlib.suppress(ValueError, OverflowError):
                members[name] = corrupt_array(provider, members[name])
        else:
            parent, key = provider.PickValueInList(list(iterate_entries(manifest)))
            parent[key] = json.loads(json.dumps(provider.PickValueInList(REPLACEMENT_VALUES)))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    loaded = lowdim.load(path)
    # A corrupted model may raise any exception, but must not crash.
    for method in ("transform", "inverse_transform", "predict", "novelty", "kneighbors", "cut"):
        with contextlib.suppress(Exception):
            rows = (
                np.random.default_rng(0).random((3, min(getattr(loaded, "n_features_in_", 2), 999)))
                / 50
            )
            getattr(loaded, method)(3 if method == "cut" else rows)


def fuzz_edges(data, path):
    path.write_bytes(data)
    parsed = read_edges(ReadOptions(path), Report())
    tree = lowdim.PoincareEmbedding(direction=parsed.direction, max_iter=2)
    assert np.linalg.norm(tree.fit_transform(parsed.pairs), axis=1).max() < 1


def fuzz_table(data, path):
    path.write_bytes(data)
    parsed = read_features(ReadOptions(path), Report())
    assert np.isfinite(parsed.features).all()
    assert all(len(cells) == len(parsed.is_used) for cells in parsed.passthrough_columns.values())
    assert parsed.is_used.sum() == len(parsed.features)


SEEDS = [
    b"child,parent\ncat,feline\nlion,feline\nfeline,mammal\nmammal,\n",
    b"# edges\n1 0\n2 0\n3 1\n",
    b'Title\n\n;a;b;kind\r\nx;1,5;2.000,1;"u;v"\r\ny;-2,5;3%;w\r\n',
    b"1.5\t2e3\n2.5\t-4\n.5\t$7\n",
    b'id,v,a\nx,"[1, 2]",NA\ny,"[3, 4]",1\n,,\nz,"[5, 6]",2\n',
    b'  "a b"  1.5  2\n  "c     2.5 -4\n',
]

if __name__ == "__main__":
    target, seconds = (
        {"model": fuzz_model, "edges": fuzz_edges, "table": fuzz_table}[sys.argv[1]],
        sys.argv[2],
    )
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as directory:
        corpus = Path(directory, "corpus")
        corpus.mkdir()
        for index, seed in enumerate(SEEDS):
            (corpus / str(index)).write_bytes(seed)

        def run_target(data):
            with contextlib.suppress(ValueError):
                target(data, Path(directory, "input.csv"))

        limits = [f"-max_total_time={seconds}", "-max_len=300", "-timeout=20"]
        atheris.Setup([sys.argv[0], str(corpus), *limits], run_target)
        atheris.Fuzz()
