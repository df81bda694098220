"""What several verbs read from the command line, and print."""

import sys
from argparse import ArgumentTypeError
from pathlib import Path

from rich import box, table
from rich.console import Console

from ..analysis.documents import Table, one_line
from ..utils.files import require_writable


def output_folder(text: str) -> Path:
    try:
        return require_writable(Path(text).expanduser())
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def console() -> Console:
    """Names are printed as they are. A pipe gets lines that are never wrapped."""
    width = None if sys.stdout.isatty() else 10_000
    return Console(markup=False, emoji=False, highlight=False, width=width)


def drawn(content: Table) -> table.Table:
    drawing = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(content.header):
        is_text = index < content.text_columns
        drawing.add_column(
            one_line(heading), justify="left" if is_text else "right", overflow="fold"
        )
    for row in content.rows:
        drawing.add_row(*map(one_line, row))
    return drawing


def print_table(content: Table) -> None:
    output = console()
    output.print(one_line(content.title), style="bold")
    output.print(drawn(content))
    output.print(one_line(content.caption), style="dim", end="\n\n")
