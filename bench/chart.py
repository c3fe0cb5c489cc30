"""Draws the README's chart from the tables of docs/speed.md: python -m bench.chart."""

from matplotlib.figure import Figure

from bench.harness.formatting import read_marked_table
from bench.paths import SPEED_CHART, SPEED_PAGE

# Maps each bar's label to a table and the title of its row. All are on MNIST's 70,000 samples.
BARS = {
    "t-SNE": ("t-SNE", "70,000 samples"),
    "UMAP": ("UMAP", "70,000 samples"),
    "PCA": ("pca", "PCA(50) of the scaled pixels"),
    "exact kNN": ("exact", "MNIST, 70,000 x 50"),
    "Leiden": ("Leiden", "70,000 vertices"),
    "HDBSCAN": ("HDBSCAN", "70,000 x 50"),
    "k-means": ("k-means", "with seeding, k = 10"),
    "Ward linkage": ("linkage", "Ward"),
    "silhouette": ("scores", "silhouette"),
}
LOWDIM_COLOR = "#1f66c1"
PEER_COLOR = "#c3c8cf"


def draw_speed_chart() -> None:
    page = SPEED_PAGE.read_text()
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    ax = figure.subplots()
    for index, (table_name, title) in enumerate(BARS.values()):
        rows = read_marked_table(page, table_name)
        (row,) = (row for row in rows if row["Job"].removesuffix(" †") == title)
        peer_name, peer_seconds = row["Fastest peer"].rsplit(maxsplit=1)
        own_bar = ax.barh(index - 0.2, 1 / float(row["Ratio"]), 0.4, color=LOWDIM_COLOR)
        peer_bar = ax.barh(index + 0.2, 1, 0.4, color=PEER_COLOR)
        speedup = f"{row['Seconds']} s, {row['Ratio']} times as fast"
        ax.bar_label(own_bar, [speedup], padding=4, fontsize=8.5, color=LOWDIM_COLOR)
        ax.bar_label(peer_bar, [f"{peer_seconds} s, {peer_name}"], padding=4, fontsize=8.5)
    ax.set_yticks(range(len(BARS)), list(BARS))
    ax.set(xticks=[], xlim=(0, 1.28), ylim=(len(BARS) - 0.5, -0.5))
    ax.set_title("Time relative to the fastest peer: MNIST, 70,000 samples, 2 cores", loc="left")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    bars = [own_bar[0], peer_bar[0]]
    figure.legend(
        bars, ["lowdim", "fastest peer"], loc="outside lower center", ncols=2, frameon=False
    )
    figure.savefig(SPEED_CHART, dpi=150)


if __name__ == "__main__":
    draw_speed_chart()
