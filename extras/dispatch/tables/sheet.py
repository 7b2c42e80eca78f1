"""Read a CSV file as spreadsheets save it, into cells that know where they came from."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypeVar

from extras.files import decode, read_bytes
from extras.text import list_text
from main import FastBoxError, naming_file, quote

_MAX_MIB = 64
_MAX_TITLE_ROWS = 100
_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_T = TypeVar("_T")


class Cell(NamedTuple):
    path: str
    row: int
    column: str
    text: str

    def error(self, cause: str) -> FastBoxError:
        return FastBoxError(
            f"{self.path}: row {self.row}, {self.column} {quote(self.text)}: {cause}"
        )

    def read(self, reader: Callable[[str], _T]) -> _T:
        try:
            return reader(self.text)
        except FastBoxError as error:
            raise self.error(str(error)) from None


Row = dict[str, Cell]  # By column. An empty optional cell is left out.


class Sheet(NamedTuple):
    rows: list[Row]
    warning: str | None


class _Header(NamedTuple):
    delimiter: str
    row: int
    last_line: int
    titles: list[str]


def read_sheet(path: str, needed: Sequence[str], optional: Sequence[str]) -> Sheet:
    known = {_plain(column): column for column in (*needed, *optional)}
    with naming_file(path):
        lines = _read_lines(path)
        header = _find_header(lines, known)
        columns = _place_columns(header, known, needed)
        records = list(_records(lines, header))
    rows = []
    for number, texts in records:
        cells = [Cell(path, number, column, texts[index]) for column, index in columns.items()]
        for cell in cells:
            if not cell.text and cell.column in needed:
                raise cell.error("the cell is empty")
        rows.append({cell.column: cell for cell in cells if cell.text})
    unknown = [
        quote(title) if title else f"number {index + 1}"
        for index, title in enumerate(header.titles)
        if index not in columns.values() and (title or any(texts[index] for _, texts in records))
    ]
    ignored = f"ignored unknown columns: {list_text(unknown, 30)}"
    warning = f"{path}: warning: {ignored}. The optional ones are {', '.join(optional)}"
    return Sheet(rows, warning if unknown else None)


def _read_lines(path: str) -> list[str]:
    data = read_bytes(path, _MAX_MIB)
    if data.startswith(_WORKBOOKS):
        raise FastBoxError("this is a workbook or an archive; save the table as CSV")
    return list(io.StringIO(decode(data), newline=""))


def _plain(title: str) -> str:
    letters = re.sub(r"[\W_]", "", title.lower())
    return re.sub("(longitude|long|lon)$", "lng", letters).replace("latitude", "lat")


def _find_header(lines: list[str], known: dict[str, str]) -> _Header:
    """The row, and the delimiter, that give the most of our columns."""
    candidates = []
    for delimiter in ",;\t":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):  # The wrong delimiter, or a fault that _records will name.
            for number, texts in enumerate(islice(reader, _MAX_TITLE_ROWS), start=1):
                if titles := _trimmed(texts):
                    candidates.append(_Header(delimiter, number, reader.line_num, titles))
    if not candidates:
        raise FastBoxError("there is no header row: the file is empty, or is not CSV")
    return max(candidates, key=lambda h: (len(known.keys() & map(_plain, h.titles)), len(h.titles)))


def _place_columns(header: _Header, known: dict[str, str], needed: Sequence[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, title in enumerate(header.titles):
        column = known.get(_plain(title))
        if column and columns.setdefault(column, index) != index:
            both = f"{quote(header.titles[columns[column]])} and {quote(title)}"
            raise FastBoxError(f"row {header.row}: the columns {both} both mean {column}")
    if missing := [column for column in needed if column not in columns]:
        found = list_text([quote(title) for title in header.titles if title], 30)
        raise FastBoxError(
            f"missing {', '.join(missing)}; columns found in row {header.row}: {found}"
        )
    return columns


def _records(lines: list[str], header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its number as a spreadsheet would show it."""
    # Strict, or one unclosed quote would swallow the rows below it in silence.
    body, width, number = lines[header.last_line :], len(header.titles), header.row
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        for number, texts in enumerate(map(_trimmed, reader), start=header.row + 1):
            if len(texts) > width:
                cause = (
                    f"the header has only {width} columns; does a cell hold an unquoted delimiter?"
                )
                raise FastBoxError(f"row {number}, column {len(texts)} {quote(texts[-1])}: {cause}")
            if texts:
                yield number, texts + [""] * (width - len(texts))
    except csv.Error as error:
        raise FastBoxError(f"row {number + 1}: broken CSV, often a stray quote: {error}") from None


def _trimmed(texts: list[str]) -> list[str]:
    """Without the spaces around each cell, or the empty cells at the end."""
    texts = [text.strip() for text in texts]
    while texts and not texts[-1]:
        texts.pop()
    return texts
