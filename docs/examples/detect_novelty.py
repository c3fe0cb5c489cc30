"""Embeds new samples out of sample, and detects a digit that the training data lacks."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from lowdim import TSNE, plot

X_train, X_new, y_train, y_new = train_test_split(*load_digits(return_X_y=True), random_state=0)
X_train, y_train = X_train[y_train != 6], y_train[y_train != 6]

model = TSNE(random_state=0).fit(X_train)
embedding = model.transform(X_new)
novelty, threshold = model.novelty(X_new), model.novelty_threshold()

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5), layout="constrained")
plot.scatter(embedding, y_new, reference=model.embedding_, reference_labels=y_train, ax=left)
left.set(title="New samples over the training data", adjustable="datalim")

bins = np.histogram_bin_edges(novelty, 40)
groups = {"known digits": (y_new != 6, "silver"), "unseen digit 6": (y_new == 6, "black")}
for name, (mask, color) in groups.items():
    right.hist(novelty[mask], bins, color=color, alpha=0.8, label=name)
    print(f"{name}: {np.mean(novelty[mask] > threshold):.0%} exceed the threshold")
right.axvline(threshold, color="tab:red", linestyle="--", label="novelty_threshold()")
right.set(title="Novelty of the new samples", xlabel="novelty", ylabel="sample count")
right.legend()
figure.savefig("novelty.png")
