"""A command's report: messages for stderr, and fields for --json."""

import math
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

type JsonValue = str | float | Sequence[JsonValue] | Mapping[str, JsonValue] | None

_MAX_LISTED_NAMES = 12


class Report:
    """Buffers messages until the computation starts, so that an early error is printed alone."""

    def __init__(self) -> None:
        self._start_time = time.perf_counter()
        self._messages: list[str] = []
        self._printed_count = 0
        self._fields: dict[str, JsonValue] = {}

    def add_message(self, message: str, **fields: JsonValue) -> None:
        self._messages.append(message)
        self.add_fields(**fields)

    def add_fields(self, **fields: JsonValue) -> None:
        self._fields |= fields

    def flush(self) -> None:
        for message in self._messages[self._printed_count :]:
            print(message, file=sys.stderr)
        self._printed_count = len(self._messages)

    @contextmanager
    def measure_time(self, stage: str) -> Iterator[None]:
        self.flush()
        start = time.perf_counter()
        yield
        seconds = time.perf_counter() - start
        self.add_message(f"{stage} took {seconds:.2f} s.", fit_seconds=seconds)

    def to_json(self) -> dict[str, JsonValue]:
        return self._fields | {
            "seconds": time.perf_counter() - self._start_time,
            "report": self._messages,
        }


def format_names(names: Sequence[object]) -> str:
    formatted = [repr(name) for name in names]
    if len(formatted) > _MAX_LISTED_NAMES:
        formatted[_MAX_LISTED_NAMES - 2 : -1] = [
            f"... ({len(formatted) - _MAX_LISTED_NAMES + 1:,} more)"
        ]
    return ", ".join(formatted)


def to_json_float(value: float) -> float | None:
    """Returns None for NaN and infinity, which JSON cannot represent."""
    return float(value) if math.isfinite(value) else None
