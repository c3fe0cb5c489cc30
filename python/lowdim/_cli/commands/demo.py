"""`lowdim demo`, which needs only the plot extra."""

from argparse import Namespace

import matplotlib
import numpy as np
from sklearn.datasets import load_digits

import lowdim
from lowdim._cli.plotting import save_figure
from lowdim._io.report import Report
from lowdim._utils.atomic_write import write_atomically


def run_command(arguments: Namespace, report: Report) -> None:
    matplotlib.use("agg")
    arguments.output.mkdir(parents=True, exist_ok=True)
    csv_path, png_path, html_path = (
        arguments.output / f"lowdim-demo.{extension}" for extension in ("csv", "png", "html")
    )
    images, digits = load_digits(return_X_y=True)
    model = lowdim.TSNE(random_state=0)
    with report.measure_time(
        f"Embedding {len(images):,} handwritten digits ({lowdim.simd_level()})"
    ):
        embedding = model.fit_transform(images)
    nearest_indices = lowdim.NearestNeighbors(n_neighbors=1).fit(embedding).kneighbors()[1][:, 0]
    accuracy = float((digits[nearest_indices] == digits).mean())
    report.add_message(
        f"KL divergence: {model.kl_divergence_:.3f}.", kl_divergence=model.kl_divergence_
    )
    report.add_message(
        f"Nearest-neighbor classification accuracy in the embedding: {accuracy:.1%}.",
        same_digit=accuracy,
    )

    header = ",".join(["digit", *(f"pixel{index}" for index in range(images.shape[1]))])
    with write_atomically(csv_path) as file:
        np.savetxt(file, np.column_stack([digits, images]), "%d", ",", header=header, comments="")
    title = "t-SNE of handwritten digits"
    ax = lowdim.plot.scatter(embedding, digits, legend_title="digit")
    ax.set_title(title)
    save_figure(ax, png_path)
    lowdim.plot.explore(embedding, {"digit": digits}, path=html_path, title=title, X=images)
    report.add_message(f"Wrote {csv_path}, {png_path} and {html_path}.")
