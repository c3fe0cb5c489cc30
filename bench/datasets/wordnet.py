"""Datasets that are derived from WordNet. Labels are the synsets' lexicographer files."""

from collections import defaultdict
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from bench.datasets.cache import Dataset, DatasetSpec, register_builders

WORDNET_DIRECTORY = Path("/usr/share/wordnet")
NOUN_COUNT = 82_115
TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"
HYPERNYM_POINTERS = ("@", "@i")


def read_synset_lines(part_of_speech: str) -> list[str]:
    lines = (WORDNET_DIRECTORY / f"data.{part_of_speech}").read_text().splitlines()
    return [line for line in lines if line[0].isdigit()]


def make_text_vectors(sample_count: int, parts_of_speech: tuple[str, ...]) -> Dataset:
    """Encodes a random sample of the glosses with MiniLM."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Padding, Tokenizer

    lines = [line for part in parts_of_speech for line in read_synset_lines(part)]
    lines = [lines[i] for i in np.random.default_rng(0).permutation(len(lines))[:sample_count]]
    glosses = [line.split("|", 1)[1].strip() for line in lines]
    tokenizer = Tokenizer.from_file(hf_hub_download(TEXT_MODEL, "tokenizer.json"))
    tokenizer.padding = Padding()
    encoder = tokenizer.compile()
    model = onnxruntime.InferenceSession(hf_hub_download(TEXT_MODEL, "onnx/model.onnx"))
    vectors = np.empty((len(glosses), 384))
    for batch in np.array_split(np.argsort([len(gloss) for gloss in glosses]), sample_count // 50):
        encodings = encoder.encode_batch([glosses[i] for i in batch])
        ids = np.array([encoding.ids for encoding in encodings])
        mask = np.array([encoding.attention_mask for encoding in encodings])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        vectors[batch] = (model.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Dataset(vectors, np.array([int(line.split()[1]) for line in lines]))


def make_hypernym_edges(root_word: str) -> Dataset:
    """Returns the (child, parent) edges below the first sense of `root_word`, in BFS numbering."""
    synsets = [line.split("|")[0].split() for line in read_synset_lines("noun")]
    children = defaultdict(list)
    for fields in synsets:
        for pointer, parent in pairwise(fields):
            if pointer in HYPERNYM_POINTERS:
                children[parent].append(fields[0])
    queue = [next(fields[0] for fields in synsets if fields[4] == root_word)]
    node_indices, edges = {queue[0]: 0}, []
    for parent in queue:
        for child in children[parent]:
            if child not in node_indices:
                node_indices[child] = len(queue)
                queue.append(child)
            edges.append((node_indices[child], node_indices[parent]))
    lexicographer_files = {fields[0]: int(fields[1]) for fields in synsets}
    return Dataset(np.array(edges), np.array([lexicographer_files[synset] for synset in queue]))


def make_noun_embedding() -> Dataset:
    """Returns lowdim's 10-d Poincaré embedding of the nouns, shuffled."""
    from lowdim import PoincareEmbedding

    edges, labels = DatasetSpec("nouns", dtype="int64").load()
    order = np.random.default_rng(0).permutation(len(labels))
    return Dataset(PoincareEmbedding(random_state=0).fit_transform(edges)[order], labels[order])


register_builders(
    {
        "text": partial(make_text_vectors, 20_000, ("noun",)),
        "text-100k": partial(make_text_vectors, 100_000, ("noun", "verb", "adj")),
        "mammals": partial(make_hypernym_edges, "mammal"),
        "animals": partial(make_hypernym_edges, "animal"),
        "artifacts": partial(make_hypernym_edges, "artifact"),
        "nouns": partial(make_hypernym_edges, "entity"),
        "noun-points": make_noun_embedding,
    }
)
