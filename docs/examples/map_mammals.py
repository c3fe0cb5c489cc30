"""Embeds WordNet's mammals by six methods, and scores how each preserves neighbors and depth.

Usage: map_mammals.py [DATA.NOUN]. The default is the file of Debian's wordnet-base.
"""

import sys
from itertools import pairwise
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import spearmanr

from lowdim import (
    PCA,
    TSNE,
    UMAP,
    CoSNE,
    HoroPCA,
    HyperbolicTSNE,
    PoincareEmbedding,
    plot,
    poincare,
)
from lowdim.metrics import neighbor_recall, reconstruction_scores

# A line has a synset's offset, its first word as field 4, and "@" or "@i" before each parent.
words, children = {}, {}
path = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/wordnet/data.noun")
for line in path.read_text().splitlines():
    if line[0].isdigit():
        fields = line.split("|")[0].split()
        words[fields[0]] = fields[4].replace("_", " ")
        for pointer, parent in pairwise(fields):
            if pointer in ("@", "@i"):
                children.setdefault(parent, []).append(fields[0])

# Breadth-first search from "mammal". A lineage lists the words on the path to a synset.
mammal = next(synset for synset, word in words.items() if word == "mammal")
lineages, edges = {mammal: []}, []
queue = [mammal]
for parent in queue:
    for child in children.get(parent, []):
        edges.append((child, parent))
        if child not in lineages:
            lineages[child] = [*lineages[parent], words[child]]
            queue.append(child)

model = PoincareEmbedding(5, random_state=0).fit(edges)
points, nodes = model.embedding_, model.nodes_
print(f"{len(nodes)} mammals: {reconstruction_scores(points, edges)}")
# A node's label is its ancestor at depth 2. Rare labels are drawn in gray.
labels = [(lineages[node][:2] or ["mammal"])[-1] for node in nodes]
labels = [label if labels.count(label) > len(nodes) / 30 else None for label in labels]

hyperbolic = {
    "CO-SNE": CoSNE(random_state=0),
    "hyperbolic t-SNE": HyperbolicTSNE(random_state=0),
    "HoroPCA": HoroPCA(random_state=0),
}
euclidean = {
    "t-SNE": TSNE(metric="poincare", random_state=0),
    "PCA": PCA(2),
    "UMAP": UMAP(metric="poincare", random_state=0),
}

figure, axes = plt.subplots(2, 3, figsize=(12, 7.8), layout="constrained")
for ax, (name, estimator) in zip(axes.flat, (hyperbolic | euclidean).items(), strict=True):
    embedding = estimator.fit_transform(points)
    if name in hyperbolic:
        depths, metric = poincare.radius(embedding), "poincare"
        plot.disk(embedding, labels, nodes=nodes, edges=edges, radius_scale="auto", ax=ax, s=8,
                  legend=name == "HoroPCA")  # fmt: skip
    else:
        depths = np.linalg.norm(embedding - embedding[nodes.index(mammal)], axis=1)
        metric = "euclidean"
        plot.scatter(embedding, labels, ax=ax, legend=False, s=8).set_adjustable("datalim")
    recall = neighbor_recall(points, embedding, metric="poincare", embedded_metric=metric)
    depth_correlation = spearmanr(poincare.radius(points), depths).statistic
    scores = f"neighbor recall {recall:.2f}, depth correlation {depth_correlation:.2f}"
    ax.set_title(f"{name}\n{scores}", fontsize="medium")
    print(f"{name}: {scores}")
figure.savefig("mammals.png")
