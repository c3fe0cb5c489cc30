"""Parses locale-formatted numbers: decimal commas, digit grouping, currency and percentages."""

import re
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowdim._io.columns import Column, cast_to_text, is_text
from lowdim._utils.typing import Float64Array, FloatArray

_SPREADSHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
MISSING_MARKERS = ["", "na", "n/a", "<na>", "nan", "-nan", "null", "\\n", "none", "-", "?", "."]
MISSING_MARKERS += _SPREADSHEET_ERRORS
BOOLEANS = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}
_SPACES = " \u00a0\u202f\u2009"
_CURRENCY = "[$€£¥]"
_MINUS = "\u2212"
_OTHER_SEPARATOR = {".": ",", ",": "."}
_SAMPLE_SIZE = 1000
_MAX_SERIAL_ROW_COUNT = 5000


def _build_number_pattern(separator: str) -> str:
    group_separator = f"[{_OTHER_SEPARATOR[separator]}{_SPACES}'\u2019]"
    integer_part = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group_separator}[0-9]{{3}})+)"
    number = f"(?:{integer_part}(?:[{separator}][0-9]*)?|[{separator}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    sign, space = f"[-+{_MINUS}]?", f"[{_SPACES}]?"
    prefix = f"(?:{sign}|{sign}{_CURRENCY}{space}|{_CURRENCY}{space}{sign})"
    return f"^{prefix}{number}(?:{space}(?:%|{_CURRENCY}))?$"


_PATTERNS = {separator: _build_number_pattern(separator) for separator in _OTHER_SEPARATOR}
_NUMBER = re.compile("|".join(_PATTERNS.values()))
# Text that is intended as a number but does not parse: "<0.5", "12 kg", "(3.1)", "inf".
_NUMBER_LIKE = r"(?i)^[-+<>~(=]*\s*[$€£¥]?(?:[0-9]*[.,]?[0-9]+|inf)\s*(?:[\pL°/²³%*)]{0,6})$"
# An integer that was stored as a float: "2.0" from pandas, or "1e+05" from R.
_FLOAT_FORMATTED = re.compile(r"-?[0-9]+[.,]00?|-?[0-9](?:\.[0-9]+)?e\+[0-9]{2}")
# A column's parsed values for each candidate decimal separator.
type _Candidates = dict[str, FloatArray]


def is_number(cell: str) -> bool:
    return _NUMBER.match(cell) is not None


def is_numeric_type(data_type: pa.DataType) -> bool:
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(check(data_type) for check in checks)


def convert_to_floats(cells: Column) -> FloatArray:
    return np.asarray(cells if cells.type == pa.float32() else cells.cast(pa.float64(), safe=False))


def is_missing(cells: Column) -> Column:
    return pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), pa.array(MISSING_MARKERS))


def is_zero_padded(cells: Column) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells[:_SAMPLE_SIZE], r"^\s*0[0-9]+\s*$")).as_py())


def sample_present_cells(cells: Column) -> Column:
    """Returns a random sample of the non-missing cells, stripped of whitespace."""
    present = cells.filter(pc.invert(is_missing(cells))).drop_null()
    if len(present) > _SAMPLE_SIZE:
        present = present.take(
            np.random.default_rng(0).choice(len(present), _SAMPLE_SIZE, replace=False)
        )
    return pc.utf8_trim_whitespace(present)


def normalize_integer_names(names: Collection[str]) -> dict[str, str]:
    """Maps each of `names` to itself, or "2.0" to "2" if all of them are integers."""
    values = {
        name: Decimal(name.replace(",", ".")) for name in names if _FLOAT_FORMATTED.fullmatch(name)
    }
    integers = {name: str(int(value)) for name, value in values.items() if value == int(value)}
    if all(name in integers or name.removeprefix("-").isdecimal() for name in names):
        return {name: integers.get(name, name) for name in names}
    return {name: name for name in names}


def parse_booleans(cells: Column) -> Float64Array | None:
    """Returns None unless every cell is a boolean or missing."""
    if not (is_text(cells) or pa.types.is_boolean(cells.type)):
        return None
    words = pc.utf8_lower(pc.utf8_trim_whitespace(cast_to_text(cells)))
    indices = pc.index_in(words, pa.array(list(BOOLEANS)))
    if not pc.all(pc.or_(indices.is_valid(), is_missing(words))).as_py():
        return None
    return np.asarray(pa.array(BOOLEANS.values(), pa.float64()).take(indices))


def parse_columns(
    columns: Mapping[str, Column],
    *,
    decimal: str | None = None,
    prefer_point: bool = True,
    forced_names: Collection[str] = (),
) -> dict[str, FloatArray]:
    """Parses the columns that are mostly numeric or in `forced_names`. Invalid cells become NaN.

    Ambiguous values such as 1.234 and 1,234 use the decimal separator of the unambiguous columns.
    With `prefer_point`, 1.234 is unambiguous unless another column may have decimal commas.
    """
    separators = [decimal] if decimal else [".", ","]
    cast_results = _map_columns(_try_cast, columns) if "." in separators else {}
    cast_values = {name: values for name, values in cast_results.items() if values is not None}
    formatted_columns = {
        name: cells
        for name, cells in columns.items()
        if name not in cast_values and (name in forced_names or _is_mostly_number_like(cells))
    }
    parse_candidates = partial(_parse_candidates, separators=separators)
    candidates = _map_columns(parse_candidates, formatted_columns)
    has_decimal_comma = any("," in by_separator for by_separator in candidates.values())
    if not decimal and (has_decimal_comma or not prefer_point):
        # The "." in a column that Arrow has cast may instead be a thousands separator.
        candidates |= _map_columns(parse_candidates, {name: columns[name] for name in cast_values})
    else:
        candidates |= {name: {".": values} for name, values in cast_values.items()}
    known_separators = {
        separator
        for by_separator in candidates.values()
        if len(by_separator) == 1
        for separator in by_separator
    }
    return {
        name: _resolve_decimal_separator(name, columns[name], candidates[name], known_separators)
        for name in columns
        if name in candidates
    }


def _map_columns[Result](
    function: Callable[[Column], Result], columns: Mapping[str, Column]
) -> dict[str, Result]:
    """Applies `function` to each column, in a thread pool if they are long enough to benefit."""
    if not any(len(cells) > _MAX_SERIAL_ROW_COUNT for cells in columns.values()):
        return {name: function(cells) for name, cells in columns.items()}
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return dict(zip(columns, pool.map(function, columns.values()), strict=True))


def _resolve_decimal_separator(
    name: str, cells: Column, candidates: _Candidates, known_separators: set[str]
) -> FloatArray:
    first, *others = candidates.values()
    if not others or not (differs := abs(first - others[0]) > 0).any():
        return first
    if len(known_separators) == 1:
        return candidates[next(iter(known_separators))]
    row = int(differs.argmax())
    raise ValueError(
        f"{cells[row].as_py()!r} in column {name!r} may be {first[row]:.15g} or "
        f"{others[0][row]:.15g}: pass --decimal . or --decimal ,"
    )


def _is_mostly_number_like(cells: Column) -> bool:
    if not len(sample := sample_present_cells(cells)):
        return False
    is_number_like = pc.match_substring_regex(sample, f"{_NUMBER.pattern}|{_NUMBER_LIKE}")
    if pc.mean(is_number_like).as_py() >= 0.5:
        return True
    # A placeholder such as "n.d." may fill most cells, but is only one distinct value.
    return bool(pc.mean(pc.match_substring_regex(sample.unique(), _NUMBER.pattern)).as_py() > 0.5)


def _parse_candidates(cells: Column, separators: list[str]) -> _Candidates:
    """Parses `cells` with each of the decimal `separators` that gives the fewest invalid cells."""
    # The first cells usually eliminate one separator, so that the column is parsed only once.
    subsets = [cells[:_SAMPLE_SIZE], cells] if len(cells) > _SAMPLE_SIZE else [cells]
    for subset in subsets:
        candidates = {
            separator: _parse_with_separator(subset, separator) for separator in separators
        }
        invalid_counts = {
            separator: np.isnan(values).sum() for separator, values in candidates.items()
        }
        separators = [
            separator
            for separator in separators
            if invalid_counts[separator] == min(invalid_counts.values())
        ]
    return {separator: candidates[separator] for separator in separators}


def _parse_with_separator(cells: Column, separator: str) -> Float64Array:
    if not pc.any(pc.match_substring(cells, _OTHER_SEPARATOR[separator])).as_py():
        values = _try_cast(cells if separator == "." else pc.replace_substring(cells, ",", "."))
        if values is not None:
            return values
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.match_substring_regex(cells, _PATTERNS[separator]), cells, None)
    stripped = pc.replace_substring_regex(
        pc.replace_substring(cells, _MINUS, "-"), f"[^-0-9eE{separator}]", ""
    )
    stripped = pc.replace_substring(stripped, ",", ".")
    is_percentage = pc.ends_with(cells, "%")
    values = stripped.cast(pa.float64())
    return np.asarray(pc.if_else(is_percentage, pc.divide(values, 100), values), dtype=float)


def _try_cast(cells: Column) -> Float64Array | None:
    """The fast path: Arrow's cast to float64, with NaN for missing cells. None if it fails."""
    for has_missing in (False, True):
        with suppress(pa.ArrowInvalid):
            # Arrow's cast continues slowly after the first invalid cell, so try a few cells first.
            for subset in (cells[:8], cells):
                present = pc.if_else(is_missing(subset), None, subset) if has_missing else subset
                values = present.cast(pa.float64())
            return np.asarray(values)
    return None
