"""Read a CSV file as spreadsheets save it, into cells that know where they came from."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, TypeVar

from extras.dispatch.tables.other_column import OtherColumn
from extras.files import decode, naming_file, read_bytes
from extras.text import list_text, quote
from main import FastBoxError

_EMPTY = "", "null", "nan", "n/a", "-"
_MAX_MIB = 64
_MAX_TITLE_ROWS = 100
_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_T = TypeVar("_T")


class BadRow(FastBoxError):
    def __init__(self, path: str, row: int, cell: str, cause: str, kind: str = "") -> None:
        """Rows are counted by `kind`: the cause, without this row's particulars."""
        super().__init__(f"{path}: row {row}, {cell}: {cause}")
        self.path, self.row, self.cause, self.kind = path, row, cause, kind or cause


class Cell(NamedTuple):
    path: str
    row: int
    column: str
    text: str

    def error(self, cause: str, kind: str = "") -> BadRow:
        return BadRow(self.path, self.row, f"{self.column} {quote(self.text)}", cause, kind)

    def read(self, reader: Callable[[str], _T], kind: str = "") -> _T:
        try:
            return reader(self.text)
        except FastBoxError as error:
            raise self.error(str(error), kind) from None


Row = dict[str, Cell]  # By column. An empty optional cell is left out.


class _Header(NamedTuple):
    delimiter: str
    row: int
    last_line: int
    titles: list[str]


class Table:
    """Read row by row. `renamed` gives, for some of our columns, the user's own header."""

    def __init__(
        self, path: str, needed: Sequence[str], optional: Sequence[str], renamed: Mapping[str, str]
    ) -> None:
        self.path, self._needed, self._optional = path, needed, optional
        self._filled: set[int] = set()
        with naming_file(path):
            data = read_bytes(path, _MAX_MIB)
            if data.startswith(_WORKBOOKS):
                raise FastBoxError("this is a workbook or an archive; save the table as CSV")
            self._text = decode(data)
            self.is_cp1252 = json.detect_encoding(data) == "utf-8" and self._text.encode() != data
            known = {column: renamed.get(column, column) for column in (*needed, *optional)}
            self._header = self._find_header(set(map(_plain, known.values())))
            self.columns = _place_columns(self._header, known, needed)
        self._unknown = {
            index: OtherColumn(title)
            for index, title in enumerate(self._header.titles)
            if index not in self.columns.values()
        }

    @property
    def other_dates(self) -> dict[str, set[str]]:
        """The days in each unknown column that has any, among the rows read so far."""
        found: dict[str, set[str]] = {}
        for index, column in self._unknown.items():
            if days := column.days():
                found.setdefault(self._header.titles[index], set()).update(days)
        return found

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty, with its number as a spreadsheet would show it."""
        delimiter, number, last_line, _ = self._header
        # Strict, or one unclosed quote would swallow the rows below it in silence.
        body = islice(self._lines(), last_line, None)
        reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for number, texts in enumerate(reader, start=self._header.row + 1):
                for text in texts:
                    if not text.isprintable() and self._holds_rows(text):
                        cause = "holds what look like other rows; look for a stray quote"
                        raise FastBoxError(f"{self.path}: row {number}: {quote(text)} {cause}")
                if texts := _trimmed(texts):
                    yield number, texts
        except csv.Error as error:
            cause = f"broken CSV, often a stray quote: {error}"
            raise FastBoxError(f"{self.path}: row {number + 1}: {cause}") from None

    def row(self, number: int, texts: list[str]) -> Row:
        titles, row = self._header.titles, {}
        if len(texts) > len(titles):
            cause = f"the header has only {len(titles)} columns"
            cause += "; does a cell hold an unquoted delimiter?"
            raise BadRow(self.path, number, f"column {len(texts)} {quote(texts[-1])}", cause)
        texts = texts + [""] * (len(titles) - len(texts))
        for index in filter(texts.__getitem__, self._unknown):
            self._filled.add(index)
            if texts[index].lower() not in _EMPTY:
                self._unknown[index].add(texts[index])
        for column, index in self.columns.items():
            cell = Cell(self.path, number, column, texts[index])
            if cell.text.lower() not in _EMPTY or (cell.text and column.endswith("_id")):
                row[column] = cell
            elif column in self._needed or column.endswith("_id"):
                raise cell.error("the cell is empty")
        return row

    def warning(self) -> str | None:
        unknown = [
            quote(title) if title else f"number {index + 1}"
            for index, title in enumerate(self._header.titles)
            if index in self._unknown and (title or index in self._filled)
        ]
        ignored = f"ignored unknown columns: {list_text(unknown, 30)}"
        optional = f"The optional ones are {', '.join(self._optional)}"
        return f"{self.path}: warning: {ignored}. {optional}" if unknown else None

    def _lines(self) -> Iterator[str]:
        return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", self._text))

    def _holds_rows(self, text: str) -> bool:
        """Several lines, with a row's worth of cells, two of them like coordinates."""
        cells = re.split(f"[\r\n{self._header.delimiter}]", text)
        numbers = sum(bool(re.fullmatch(r" *-?\d+[.,]\d+ *", cell)) for cell in cells)
        return bool(re.search("[\r\n]", text)) and len(cells) >= len(self._needed) and numbers > 1

    def _find_header(self, known: set[str]) -> _Header:
        """The row, and the delimiter, that give the most of our columns."""
        candidates = []
        for delimiter in ",;\t":
            reader = csv.reader(self._lines(), delimiter=delimiter, skipinitialspace=True)
            with suppress(csv.Error):  # The wrong delimiter, or a fault that records will name.
                for number, texts in enumerate(islice(reader, _MAX_TITLE_ROWS), start=1):
                    if titles := _trimmed(texts):
                        candidates.append(_Header(delimiter, number, reader.line_num, titles))
        if not candidates:
            raise FastBoxError("there is no header row: the file is empty, or is not CSV")
        return max(candidates, key=lambda h: (len(known & {*map(_plain, h.titles)}), len(h.titles)))


@lru_cache(maxsize=2**10)
def _plain(title: str) -> str:
    letters = re.sub(r"[\W_]", "", title.lower()) or title
    return re.sub("(longitude|long|lon)$", "lng", letters).replace("latitude", "lat")


def _place_columns(header: _Header, known: dict[str, str], needed: Sequence[str]) -> dict[str, int]:
    columns, titles = {}, header.titles
    for column, title in known.items():
        spellings = ["order_date", "date"] if title == "date" == column else [title]
        found = [n for each in spellings for n, t in enumerate(titles) if _plain(t) == _plain(each)]
        if found[1:] and column != "date":
            both = f"{quote(titles[found[0]])} and {quote(titles[found[1]])}"
            raise FastBoxError(f"row {header.row}: the columns {both} both mean {column}")
        if found:
            columns[column] = found[0]
    if missing := [column for column in needed if column not in columns]:
        listed = list_text([quote(title) for title in titles if title], 30)
        raise FastBoxError(
            f"missing {', '.join(missing)}; columns found in row {header.row}: {listed}. "
            f'Say which is which, as in --column {missing[0]}="Its header"'
        )
    return columns


def _trimmed(texts: list[str]) -> list[str]:
    """Without the spaces around each cell, or the empty cells at the end."""
    texts = [text.strip() for text in texts]
    while texts and not texts[-1]:
        texts.pop()
    return texts
