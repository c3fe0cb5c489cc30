"""Regenerates docs/images by running the examples: python docs/make_images.py [EXAMPLE.py ...]

It needs the `test` extra, and Debian's chromium-driver, pngquant and wordnet-base. MNIST is read
from the directory LOWDIM_DATA if that is set, and is otherwise downloaded from OpenML.
"""

import contextlib
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from selenium import webdriver
from sklearn.datasets import fetch_openml
from sklearn.utils import Bunch

from lowdim import NearestNeighbors

DOCS = Path(__file__).resolve().parent
sys.path.append(str(DOCS.parent / "tests" / "support"))

from explorer_driver import ExplorerDriver  # noqa: E402

# The examples that are run with --mnist.
MNIST_EXAMPLES = {
    "compare_embeddings.py",
    "compress_images.py",
    "explore_digits.py",
    "find_clusters.py",
    "study_clusters.py",
}
EXPLORER_VIEWPORT = {"width": 1400, "height": 750, "deviceScaleFactor": 1, "mobile": False}


def load_mnist(name: str, version: int) -> Bunch:
    """Replaces the examples' `fetch_openml`, to use a local copy if there is one."""
    if "LOWDIM_DATA" not in os.environ:
        return fetch_openml(name, version=version)
    with np.load(Path(os.environ["LOWDIM_DATA"], "mnist.npz")) as archive:
        return Bunch(
            data=pd.DataFrame(archive["images"].astype(int)).add_prefix("pixel"),
            target=pd.Series(archive["labels"].astype(str), dtype="category", name="class"),
        )


def run_example(script: Path) -> dict[str, Any]:
    """Runs `script` in the working directory, and returns its global variables."""
    arguments = [script.name, "--mnist"] if script.name in MNIST_EXAMPLES else [script.name]
    with mock.patch("sys.argv", arguments), mock.patch("sklearn.datasets.fetch_openml", load_mnist):
        return runpy.run_path(str(script))


def find_ambiguous_sample(X: np.ndarray, labels: np.ndarray) -> int:
    """Returns the first sample whose nearest neighbors in `X` have four distinct labels."""
    neighbor_indices = NearestNeighbors(n_neighbors=10).fit(X).kneighbors(return_distance=False)
    return next(index for index, row in enumerate(labels[neighbor_indices]) if len(set(row)) == 4)


def capture_explorer(page_path: Path, sample_index: int) -> None:
    """Clicks a sample in headless Chromium, and saves a screenshot beside the page."""
    options = webdriver.ChromeOptions()
    for flag in ["headless", "no-sandbox", "disable-dev-shm-usage", "enable-unsafe-swiftshader",
                 "disable-background-networking", "host-resolver-rules=MAP * ~NOTFOUND",
                 "window-size=1600,1000"]:  # fmt: skip
        options.add_argument(f"--{flag}")
    service = webdriver.ChromeService(shutil.which("chromedriver") or "chromedriver")
    with webdriver.Chrome(options, service) as browser:
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", EXPLORER_VIEWPORT)
        browser.get(page_path.as_uri())
        explorer = ExplorerDriver(browser, page_path.parent)
        explorer.drag(explorer.get_pixels()[sample_index])
        explorer.hover((5, 5))  # Hides the tooltip.
        explorer.wait_for_frames()
        browser.save_screenshot(page_path.with_suffix(".png"))


def regenerate_image(script: Path) -> None:
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        variables = run_example(script)
        plt.close("all")
        if (page_path := Path(directory, "explorer.html")).exists():
            labels = np.asarray(variables["data"].target)
            capture_explorer(page_path, find_ambiguous_sample(variables["X"], labels))
        (image_path,) = Path(directory).glob("*.png")
        output_path = DOCS / "images" / image_path.name
        options = ["--force", "--strip", "--nofs", "--speed=1", f"--output={output_path}"]
        subprocess.run(["pngquant", *options, image_path], check=True)
    print(f"{output_path.name}: {output_path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    plt.switch_backend("agg")
    for script in [Path(name) for name in sys.argv[1:]] or sorted(DOCS.glob("examples/*.py")):
        regenerate_image(script.resolve())
