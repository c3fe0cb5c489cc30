"""Wall-clock timing of a call."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

MAX_REPETITIONS = 7


class TimedResult(NamedTuple):
    """An adapter returns this to exclude its setup from the measured time."""

    result: object
    seconds: float


def time_call(function: Callable[..., object], *arguments: object) -> TimedResult:
    """Times `function(*arguments)`, unless it returns its own `TimedResult`."""
    start = time.perf_counter()
    result = function(*arguments)
    seconds = time.perf_counter() - start
    return result if isinstance(result, TimedResult) else TimedResult(result, seconds)


def time_repeated_calls(function: Callable[[], object], budget_seconds: float) -> TimedResult:
    """Returns the median time of up to `MAX_REPETITIONS` calls, stopping after `budget_seconds`."""
    durations: list[float] = []
    start = time.perf_counter()
    while True:
        result, seconds = time_call(function)
        durations.append(seconds)
        if len(durations) == MAX_REPETITIONS or time.perf_counter() - start > budget_seconds:
            return TimedResult(result, statistics.median(durations))
        del result  # or the next call's peak memory would include it
