"""Times lowdim against its baselines (peers), and prints the speed pages' tables."""

import argparse
import fnmatch
import sys
from pathlib import Path

from bench.cases import TABLES
from bench.chart import draw_speed_chart
from bench.harness.formatting import format_markdown_table, format_marker, replace_marked_table
from bench.harness.runner import Runner
from bench.paths import CACHE_DIRECTORY, SHAPES_PAGE, SPEED_PAGE


def find_page(table_name: str) -> Path:
    marker = format_marker(table_name)
    for page in (SPEED_PAGE, SHAPES_PAGE):
        if page.read_text().count(marker) == 1:
            return page
    raise SystemExit(f"neither speed page has exactly one marker {marker!r}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "tables",
        nargs="*",
        choices=list(TABLES),
        metavar="TABLE",
        help=f"any of {', '.join(TABLES)} (default: all)",
    )
    exclusive = parser.add_mutually_exclusive_group()
    exclusive.add_argument(
        "--only", default="*", metavar="PATTERN", help="run the cases whose titles match this glob"
    )
    exclusive.add_argument(
        "--write", action="store_true", help="update the speed pages and the chart"
    )
    parser.add_argument("--list", action="store_true", help="list the cases without running them")
    parser.add_argument("--all-peers", action="store_true", help="run the slower baselines too")
    parser.add_argument(
        "--reuse-above",
        type=float,
        default=float("inf"),
        metavar="SECONDS",
        help="reuse a baseline's result from an earlier run if it took longer than this",
    )
    parser.add_argument(
        "--pictures", action="store_true", help=f"plot the embeddings into {CACHE_DIRECTORY}"
    )
    arguments = parser.parse_args()
    arguments.tables = arguments.tables or list(TABLES)
    return arguments


def main() -> None:
    arguments = parse_arguments()
    runner = Runner(
        run_slower_baselines=arguments.all_peers,
        reuse_above_seconds=arguments.reuse_above,
        save_plots=arguments.pictures,
    )
    pages = {name: find_page(name) for name in arguments.tables}
    for name, page in pages.items():
        table = TABLES[name]
        rows = []
        for title in fnmatch.filter(table.cases, arguments.only):
            if arguments.list:
                print(f"{name}: {title}")
                continue
            rows.append({"Job": title} | table.measure_row(title, runner))
            print(*rows[-1].values(), sep=" | ", file=sys.stderr, flush=True)
        if rows:
            markdown = format_markdown_table(table.sort_rows(rows))
            print(f"\n{markdown}", flush=True)
            if arguments.write:
                page.write_text(replace_marked_table(page.read_text(), name, markdown))
    if arguments.write:
        draw_speed_chart()


if __name__ == "__main__":
    main()
