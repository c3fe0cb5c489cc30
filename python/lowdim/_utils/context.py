"""The execution context of a call to the core: thread count and progress callback."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from lowdim._core import Context
from lowdim._validation.parameters import check_int

if TYPE_CHECKING:
    from tqdm import tqdm

PROGRESS_DELAY_SECONDS = 2.0


class _ProgressCallback:
    """Shows a progress bar after a delay. As a Python callback, it also lets Ctrl-C be raised."""

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        # Worker threads, such as Dask's, would all write to the same terminal line.
        is_main_thread = threading.current_thread() is threading.main_thread()
        self.show_time = time.monotonic() + (
            0 if verbose else PROGRESS_DELAY_SECONDS if is_main_thread else math.inf
        )
        self.bar: tqdm[NoReturn] | None = None
        self.stage = ""

    def __call__(self, stage: str, fraction: float) -> bool:
        if time.monotonic() >= self.show_time:
            if self.bar is None or stage != self.stage:
                self.bar = self.start_stage(stage, fraction)
            self.bar.update(fraction - self.bar.n)
        return True

    def start_stage(self, stage: str, fraction: float) -> tqdm[NoReturn]:
        from tqdm.auto import tqdm

        self.close()
        self.stage = stage
        return tqdm(
            desc=stage,
            total=1,
            initial=fraction,
            leave=False,
            disable=False if self.verbose else None,  # None: only at a terminal or in a notebook
            bar_format="{l_bar}{bar}| {remaining} remaining",
        )

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


@contextmanager
def execution_context(n_jobs: object, *, verbose: bool = False) -> Iterator[Context]:
    progress = _ProgressCallback(verbose)
    try:
        yield Context(-1 if n_jobs is None else check_int("n_jobs", n_jobs), progress)
    finally:
        progress.close()
