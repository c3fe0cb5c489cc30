"""Prints the size of explorer pages, and the time to write and operate them in Chromium."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from bench.datasets.wordnet import read_synset_lines
from lowdim import plot
from lowdim._utils.typing import FloatArray, Int64Array

# Resolves when the next frame is rendered: readPixels waits for the GPU.
WAIT_FOR_RENDERING = """
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
    const gl = document.getElementById("canvas").getContext("webgl2");
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));"""
ACTION_SCRIPTS = {
    "recolor": "color.selectedIndex = 1; color.onchange();",
    "search": "search.value = 'ra'; search.oninput();",
    "clear": "explorer.state.clearResults();",
}

type Arguments = dict[str, Any]


def make_clusters(codes: Int64Array, rng: np.random.Generator) -> FloatArray:
    return 8 * rng.normal(size=(codes.max() + 1, 2))[codes] + rng.normal(size=(len(codes), 2))


def make_text_case(rng: np.random.Generator) -> Arguments:
    """100,000 WordNet glosses, a category and a number."""
    lines = [line for part in ("noun", "verb", "adj") for line in read_synset_lines(part)][:100_000]
    topics = np.array([int(line.split()[1]) for line in lines])
    glosses = [line.split("|", 1)[1].strip() for line in lines]
    metadata = {"gloss": glosses, "topic": topics, "score": rng.normal(size=len(lines))}
    return {"embedding": make_clusters(topics, rng), "metadata": metadata}


def make_table_case(rng: np.random.Generator, sample_count: int = 1_000_000) -> Arguments:
    """A category, a float64 number and a unique barcode."""
    codes = rng.integers(30, size=sample_count)
    metadata = {
        "type": np.array([f"type {code}" for code in range(30)], dtype=object)[codes],
        "score": rng.normal(size=sample_count),
        "barcode": [f"ra{number:012x}" for number in rng.integers(16**12, size=sample_count)],
    }
    return {"embedding": make_clusters(codes, rng), "metadata": metadata}


def make_tree_case(rng: np.random.Generator) -> Arguments:
    """A complete 4-ary tree of 87,381 nodes in the disk."""
    depths = np.repeat(np.arange(9), 4 ** np.arange(9))
    nodes = np.arange(len(depths))
    angles = 2 * np.pi * (nodes - (4**depths - 1) // 3 + 0.5) / 4**depths
    return {
        "embedding": np.tanh(0.7 * depths)[:, None] * np.c_[np.cos(angles), np.sin(angles)],
        "metadata": {"depth": depths, "score": rng.normal(size=len(nodes))},
        "ids": [f"branch {node}" for node in nodes],
        "edges": [(f"branch {node}", f"branch {(node - 1) // 4}") for node in nodes[1:]],
        "disk": True,
    }


CASES: dict[str, Callable[[np.random.Generator], Arguments]] = {
    "text-100k": make_text_case,
    "table-1m": make_table_case,
    "table-2m": lambda rng: make_table_case(rng, 2_000_000),
    "tree-87k": make_tree_case,
}


@contextmanager
def print_duration(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"  {name}: {time.perf_counter() - start:.2f} s", flush=True)


def start_browser(download_directory: Path) -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    for flag in ["headless", "no-sandbox", "disable-dev-shm-usage", "enable-unsafe-swiftshader"]:
        options.add_argument(f"--{flag}")
    options.add_argument("--disable-background-networking")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.add_argument("--window-size=1366,860")
    options.add_experimental_option(
        "prefs", {"download.default_directory": str(download_directory)}
    )
    if not (driver := shutil.which("chromedriver")):
        raise SystemExit("This benchmark needs Debian's chromium and chromium-driver.")
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def time_interactions(browser: webdriver.Chrome, path: Path) -> None:
    def run_and_render(script: str = "") -> None:
        browser.execute_script(f"return (async () => {{ {script} {WAIT_FOR_RENDERING} }})()")

    def drag_pointer(name: str, start: tuple[int, int], end: tuple[int, int]) -> None:
        def send_event(event_type: str, x: int, y: int) -> None:
            event = {"type": event_type, "x": x, "y": y, "button": "left", "buttons": 1}
            browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)

        send_event("mousePressed", *start)
        send_event("mouseMoved", start[0] + 10, start[1] + 10)
        run_and_render()
        with print_duration(name):
            send_event("mouseMoved", *end)
            send_event("mouseReleased", *end)
            run_and_render()

    wait = WebDriverWait(browser, 120, 0.02)
    with print_duration("open"):
        browser.get(path.as_uri())
        wait.until(lambda _: browser.execute_script("return !document.body.ariaBusy"))
        run_and_render()
    for name, script in ACTION_SCRIPTS.items():
        with print_duration(name):
            run_and_render(script)
    drag_pointer("drag", (600, 400), (640, 420))
    run_and_render("document.querySelector('[value=box]').click();")
    drag_pointer("select", (250, 100), (1000, 700))
    export_path = path.with_name("selection.csv")
    with print_duration("export"):
        browser.find_element("xpath", "//button[.='Download CSV']").click()
        wait.until(lambda _: export_path.exists() and export_path.stat().st_size)
    heading = browser.find_element("css selector", "#results h2").text
    print(f"  {heading}, {export_path.read_bytes().count(b'\n') - 1:,} rows exported")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=CASES, help="by default, all")
    for name in parser.parse_args().cases or CASES:
        print(name)
        arguments = CASES[name](np.random.default_rng(0))
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "map.html")
            with print_duration("write"):
                plot.explore(**arguments, path=path)
            print(f"  size: {path.stat().st_size / 1e6:.1f} MB")
            with start_browser(path.parent) as browser:
                time_interactions(browser, path)


if __name__ == "__main__":
    main()
