"""Reads a sheet of an Excel workbook."""

import pyarrow as pa

from lowdim._io.columns import Column
from lowdim._io.header_detection import PREVIEW_ROW_COUNT, HeaderRule, Layout, detect_layout
from lowdim._io.options import ReadOptions
from lowdim._io.report import format_names
from lowdim._utils.optional_dependencies import require_extra


def read_workbook(options: ReadOptions, header_rule: HeaderRule) -> tuple[Layout, pa.Table]:
    require_extra("cli", "python_calamine")
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(options.file) as workbook:
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False)
                for name in workbook.sheet_names
            }
    except CalamineError as error:
        raise ValueError(f"the file is not a valid .xlsx workbook ({error})") from error
    nonempty_names = [name for name, sheet in sheets.items() if sheet.height] or list(sheets)[:1]
    if options.sheet not in sheets and (options.sheet or len(nonempty_names) != 1):
        raise ValueError(
            f"the workbook has the sheets {format_names(nonempty_names)}: select one with --sheet"
        )
    sheet = sheets[options.sheet or nonempty_names[0]]
    first_used_row = sheet.start[0] if sheet.start else 0
    rows = sheet.to_python(skip_empty_area=False)[max(options.skip or 0, first_used_row) :]
    preview_rows = [
        [_convert_to_text(cell).strip() for cell in row] for row in rows[:PREVIEW_ROW_COUNT]
    ]
    layout = detect_layout(preview_rows, options.header, options.skip is None, header_rule)
    data_rows = rows[layout.first_data_row :]
    return layout, pa.table(
        [_convert_to_column(cells) for cells in zip(*data_rows, strict=True)], layout.column_names
    )


def _convert_to_column(cells: tuple[object, ...]) -> Column:
    numbers = [cell for cell in cells if type(cell) is int or type(cell) is float]
    if len(numbers) < len(cells):
        return pa.array(map(_convert_to_text, cells), pa.string())
    is_integer = all(number % 1 == 0 and abs(number) < 2**53 for number in numbers)
    return pa.array(numbers, pa.float64()).cast(pa.int64() if is_integer else pa.float64())


def _convert_to_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
