"""Formats numbers, and writes and reads the Markdown tables."""

# Column name -> cell text.
type Row = dict[str, str]


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_speedup(ratio: float) -> str:
    return f"{ratio:.1f}" if ratio < 10 else f"{ratio:.0f}"


def format_markdown_table(rows: list[Row]) -> str:
    """The row with the most cells sets the column order, and missing cells are left empty."""
    columns = list(dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row))
    header, *body = (
        f"| {' | '.join(cells)} |"
        for cells in [columns, *([row.get(key, "") for key in columns] for row in rows)]
    )
    return "\n".join([header, "|---" * len(columns) + "|", *body])


def format_marker(table_name: str) -> str:
    return f"<!-- {table_name} -->\n\n"


def replace_marked_table(page: str, table_name: str, markdown: str) -> str:
    """Replaces the text between the table's marker and the next blank line."""
    marker = format_marker(table_name)
    before, after = page.split(marker)
    return f"{before}{marker}{markdown}\n\n{after.partition('\n\n')[2]}"


def read_marked_table(page: str, table_name: str) -> list[Row]:
    markdown = page.split(format_marker(table_name))[1].partition("\n\n")[0]
    header, _, *body = (line[2:-2].split(" | ") for line in markdown.splitlines())
    return [dict(zip(header, cells, strict=True)) for cells in body]
