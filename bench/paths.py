"""Files and directories that the benchmarks read and write."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).resolve().parent.parent
BUILD_DIRECTORY = REPOSITORY_ROOT / "build"
CACHE_DIRECTORY = BUILD_DIRECTORY / "bench"
SPEED_PAGE = REPOSITORY_ROOT / "docs" / "speed.md"
SHAPES_PAGE = REPOSITORY_ROOT / "docs" / "speed-shapes.md"
SPEED_CHART = REPOSITORY_ROOT / "docs" / "images" / "speed.png"
