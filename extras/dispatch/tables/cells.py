"""Read a CSV file as spreadsheets save it, and find our columns in it."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypeVar

from extras.files import naming_file, read_bytes
from extras.terminal import printable
from extras.text import list_text, quote
from main import FastBoxError

# Our name for each column, and the plain headers that mean it. Case and punctuation are ignored.
ORDER_COLUMNS = {
    "pickup_lat": "store lat, restaurant lat, origin lat",
    "pickup_lng": "store lng, restaurant lng, origin lng",
    "dropoff_lat": "drop lat, delivery lat, destination lat, customer lat",
    "dropoff_lng": "drop lng, delivery lng, destination lng, customer lng",
    "placed_at": "placed, order placed, placed time, time placed, order time, ordered at, "
    "created at",
    "order_id": "order no, order number, order ref",
    "ready_at": "ready, ready time, time ready, ready by, ready for pickup",
    "due_at": "due, due time, time due, due by, deliver by, deadline, promised time, promised at",
    "date": "placed date, date placed",
    "status": "order status, statut, estado",
}
DRIVER_COLUMNS = {
    "lat": "start lat, driver lat",
    "lng": "start lng, driver lng",
    "driver_id": "driver, driver name, name, rider, rider id, rider name, courier, courier name",
    "on_at": "shift start, shift start time, start, start time, starts, from, time in, clock in",
    "off_at": "shift end, shift end time, end, end time, ends, to, finish, time out, clock out",
    "speed_kmh": "speed, speed kph, kmh, kph, avg speed, average speed",
    "date": "shift date, work date",
}
EMPTY = "", "null", "nan", "n/a", "#n/a", "-"
EMPTY_CELL = "the cell is empty; fill it in"
_MAX_MIB = 64
_MAX_TITLE_ROWS = 100
_MAX_SHOWN = 10  # Bad rows of each table.
_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNDECODED = re.compile("[\udc80-\udcff]")
_ENCODING_ADVICE = 'save it as "CSV UTF-8", or name its encoding, as in --encoding cp1252'
_DECIMAL = re.compile(r' *"?-?\d+[.,]\d+"? *')
_PAST_24 = re.compile(r"\b(2[4-9]|[34]\d):[0-5]\d")
_PAST_24_ADVICE = (
    " (for 24:00 or later, format the cell as text or [h]:mm, or a spreadsheet saves it as before)"
)

_T = TypeVar("_T")
Renamed = Sequence[tuple[str, str]]  # One of our columns, and the user's own header for it.


class BadRow(FastBoxError):
    def __init__(self, row: Row, cell: str, cause: str, kind: str) -> None:
        """Name the row and the cell. Rows are counted by `kind`, which has no particulars."""
        more = _PAST_24_ADVICE if _PAST_24.search(cause) else ""
        super().__init__(f"{row.table.path}: row {row.number}, {cell}: {cause}{more}")
        self.row, self.kind = row, kind or cause.partition("; ")[0]


class Row(NamedTuple):
    table: Table
    number: int  # As a spreadsheet shows it.
    cells: dict[str, str]  # By our name for the column.
    texts: list[str]  # Every cell, by its place.

    @property
    def surplus(self) -> list[str]:
        """The cells beyond the header."""
        return self.texts[len(self.table.titles) :]

    @property
    def is_spare(self) -> bool:
        """Whether it is no order but a total or a heading, which has no point and no placed_at."""
        if self.table.is_roster or self.table.missing:
            return False
        places = [self.table.columns[name] for name in self.table.needed if self.has(name)]
        is_heading = places == [0] and not any(map(str.isdecimal, self.texts[0]))
        return is_heading or not places

    def has(self, column: str) -> bool:
        return self.cells.get(column, "").lower() not in EMPTY

    def read(self, column: str, reader: Callable[[str], _T], or_else: str = "") -> _T:
        if not self.has(column):
            raise self.error(column, EMPTY_CELL)
        try:
            return reader(self.cells[column])
        except FastBoxError as error:
            raise self.error(column, f"{error}{or_else}") from None

    def error(self, column: str, cause: str, kind: str = "") -> BadRow:
        return BadRow(self, f"{column} {quote(self.cells.get(column, ''))}", cause, kind)


class _Header(NamedTuple):
    delimiter: str
    row: int
    last_line: int
    titles: list[str]


class Table:
    def __init__(
        self, path: str, names: Mapping[str, str], renamed: Renamed, encoding: str | None
    ) -> None:
        self.path, self.names, self.is_roster = path, names, names is DRIVER_COLUMNS
        self._renamed: dict[str, list[str]] = {}
        for ours, theirs in renamed:  # Each table may have its own header for the date.
            self._renamed.setdefault(ours, []).append(theirs)
        self.needed = [name for name in names if name.endswith(("lat", "lng", "placed_at"))]
        self.first_time = "on_at" if self.is_roster else "placed_at"
        self.columns: dict[str, int] = {}
        self.guessed: list[str] = []  # The columns that were found under a plain header.
        self.marks: list[int] = []  # Columns such as Was Cancelled.
        self.ignored: set[int] = set()
        self.spared: set[int] = set()  # Ours, whose header --ignore named for another column.
        with naming_file(path):
            text = io.StringIO(_read_text(path, encoding), newline="")
            self._header = self._find_header(text)
            self.titles = self._header.titles
            self._plain_titles = [plain(self._name(index)) for index in range(len(self.titles))]
            self._check_header()
            self._place_columns()
            self.missing = [column for column in self.needed if column not in self.columns]
            try:
                self.rows = list(self._read_rows(text))
                if not self.rows:
                    raise FastBoxError("the table has no rows below its header")
            except FastBoxError as error:  # If the header is not ours, that is the first fault.
                raise FastBoxError(self.what_is_missing()) if self.missing else error from None
        self.data_rows = [row for row in self.rows if not row.is_spare]

    def title(self, index: int) -> str:
        return quote(self._name(index))

    def as_argument(self, index: int) -> str:
        """The header in a form that is safe to paste into sh, cmd and PowerShell."""
        return f'"{self._safe_name(index)}"'

    def places_of(self, title: str) -> list[int]:
        return [n for n in range(len(self.titles)) if self._is_called(n, [plain(title)])]

    def texts_in(self, index: int) -> list[str]:
        """The column's cells, without the empty ones."""
        return [row.texts[index] for row in self.data_rows if row.texts[index].lower() not in EMPTY]

    def unread(self) -> list[int]:
        """The columns that we do not use, unless they have neither a header nor a cell."""
        used = [*self.columns.values(), *self.marks]
        others = (index for index in range(len(self.titles)) if index not in used)
        return [index for index in others if self.titles[index] or self.texts_in(index)]

    def what_is_missing(self) -> str:
        listed = list_text([quote(title) for title in self.titles if title], 30)
        found = f"columns found in row {self._header.row}: {listed}"
        if any(title.count('"') % 2 for title in self.titles):
            found += "; look for a stray quote in the header"
        found += f"; {_ENCODING_ADVICE}" if _UNDECODED.search(listed) else ""
        return f"missing {', '.join(self.missing)}; {found}"

    def ignore(self, index: int) -> None:
        self.ignored.add(index)
        for column in [column for column in self.columns if self.columns[column] == index]:
            if column in self.needed:
                raise FastBoxError(f"--ignore: {self.path} needs {self.title(index)}, as {column}")
            del self.columns[column]
            self.guessed = [each for each in self.guessed if each != column]
            for row in self.rows:
                del row.cells[column]

    def _name(self, index: int) -> str:
        return self.titles[index] or f"column {index + 1}"

    def _safe_name(self, index: int) -> str:
        """The header without punctuation, which does not count, or else the column's number."""
        safe = re.sub(r"[^\w#()/.-]+", " ", self._name(index)).strip(" -")
        is_usable = plain(safe) == self._plain_titles[index] and printable(safe) == safe
        return safe if is_usable else f"column {index + 1}"

    def _is_called(self, index: int, plain_names: list[str]) -> bool:
        is_numbered = f"column{index + 1}" in plain_names
        if is_numbered and self._safe_name(index) == f"column {index + 1}":
            return True
        return self._plain_titles[index] in plain_names

    def _choices(self, column: str) -> list[list[str]]:
        """The headers that may be this column, in ranks, the surest first."""
        own = [["order date"], ["date"]] if column == "date" else [[column]]
        ranks = [self._renamed[column]] if column in self._renamed else []
        ranks += [*own, self.names[column].split(","), ["id"] if column == "driver_id" else []]
        return [list(map(plain, rank)) for rank in ranks]

    def _find_header(self, text: io.StringIO) -> _Header:
        """The row, and the delimiter, that give the most of our columns."""
        known = {title for name in self.names for rank in self._choices(name) for title in rank}
        candidates = []
        for delimiter in ",;\t":
            text.seek(0)
            reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
            with suppress(csv.Error):  # The wrong delimiter, or a fault that the rows will name.
                for number, texts in enumerate(islice(reader, _MAX_TITLE_ROWS), start=1):
                    if titles := _trimmed(texts):
                        candidates.append(_Header(delimiter, number, reader.line_num, titles))
        if not candidates:
            cause = "the file is empty, is not CSV, or has a stray quote"
            raise FastBoxError(f"there is no header row: {cause}")
        return max(candidates, key=lambda h: (len(known & {*map(plain, h.titles)}), len(h.titles)))

    def _check_header(self) -> None:
        """Refuse a header with an unclosed quote, which has swallowed the rows below it."""
        coordinates = rf'[\r\n].*\d[.,]\d+"? *{self._header.delimiter} *"?-?\d'
        for title in self.titles:
            if re.search(coordinates, title):
                start = quote(title.splitlines()[0])
                cause = f"the header has a stray quote in front of {start}; remove it"
                raise FastBoxError(f"row {self._header.row}: {cause}")

    def _place_columns(self) -> None:
        names, where = self._plain_titles, f"row {self._header.row}"
        for column in sorted(self.names, key=lambda column: column not in self._renamed):
            free = [index for index in range(len(names)) if index not in self.columns.values()]
            ranks = [
                [n for n in free if self._is_called(n, rank)] for rank in self._choices(column)
            ]
            found = next(filter(None, ranks), [])
            if found[1:]:
                both = f"the columns {self.title(found[0])} and {self.title(found[1])}"
                one, other = map(self.as_argument, found[:2])
                advice = f"say which, as in --column {column}={one} --ignore {other}"
                advice = "rename one" if names[found[0]] == names[found[1]] else advice
                raise FastBoxError(f"{where}: {both} both mean {column}; {advice}")
            if found:
                self.columns[column] = found[0]
                self.guessed += [] if any(ranks[:-2]) else [column]

    def _read_rows(self, text: io.StringIO) -> Iterator[Row]:
        delimiter, number, last_line, titles = self._header
        text.seek(0)
        body = islice(text, last_line, None)
        # Strict, or one unclosed quote would swallow the rows below it in silence.
        reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for number, saved in enumerate(reader, start=self._header.row + 1):
                if texts := _trimmed(saved):
                    texts += [""] * (len(titles) - len(texts))
                    cells = {column: texts[index] for column, index in self.columns.items()}
                    if not ("".join(saved).isprintable() or self.missing):
                        self._check_text(number, saved, cells)
                    yield Row(self, number, cells, texts)
        except csv.Error as error:
            cause = f"broken CSV, often a stray quote: {error}"
            raise FastBoxError(f"row {number + 1}: {cause}") from None

    def _check_text(self, number: int, texts: list[str], cells: dict[str, str]) -> None:
        """Refuse a row that has swallowed others, or that has a cell in another encoding."""
        delimiter = self._header.delimiter
        places = [self.columns[name] for name in self.needed if name != "placed_at"]
        lines = [
            dict(enumerate(line.split(delimiter)))
            for line in io.StringIO(delimiter.join(texts), newline="")
        ]
        if sum(all(_DECIMAL.fullmatch(c.get(n, "").strip()) for n in places) for c in lines) > 1:
            cause = "a cell holds what look like other rows; look for a stray quote"
            raise FastBoxError(f"row {number}: {cause}")
        for column, text in cells.items():
            if column != "status" and _UNDECODED.search(text):  # Of a status, only one word counts.
                cause = f"{column} {quote(text)} is in another encoding"
                raise FastBoxError(f"row {number}, {cause}; {_ENCODING_ADVICE}")


class BadRows:
    """Keeps each table's first few bad rows, and counts them all by table and by cause."""

    def __init__(self) -> None:
        self.counts: Counter[Table] = Counter()
        self._first: dict[bool, list[tuple[int, str]]] = defaultdict(list)
        self._causes: Counter[str] = Counter()

    def add(self, error: BadRow) -> None:
        self.counts[error.row.table] += 1
        self._causes[error.kind] += 1
        first = self._first[error.row.table.is_roster]
        first[:] = sorted([*first, (error.row.number, str(error))])[:_MAX_SHOWN]

    def lines(self, ending: str) -> list[str]:
        lines = [text for _, text in self._first[False] + self._first[True]]
        if len(lines) == 1:
            return [f"{lines[0]}; {ending} it"]
        causes = "; ".join(f"{count:,} x {cause}" for cause, count in self._causes.most_common(10))
        total = sum(self.counts.values())
        return [*lines, f"{total:,} bad rows to mend ({causes}); {ending} them"]


def _read_text(path: str, encoding: str | None) -> str:
    """Decode the file. A byte order mark outweighs `encoding`, which may be the other table's."""
    data = read_bytes(path, _MAX_MIB)
    if data.startswith(_WORKBOOKS):
        raise FastBoxError("this is a workbook or an archive; save the table as CSV")
    shown = json.detect_encoding(data)
    name = encoding if encoding and shown == "utf-8" else shown
    try:
        return data.decode(name, "surrogateescape")
    except UnicodeError:
        raise FastBoxError(f"the text is not {name}; {_ENCODING_ADVICE}") from None


def plain(title: str) -> str:
    letters = re.sub(r"[\W_]", "", title.lower().replace("#", "no")) or title
    return re.sub("(longitude|long|lon)$", "lng", letters).replace("latitude", "lat")


def _trimmed(texts: list[str]) -> list[str]:
    """The cells without the spaces around them, and without the empty ones at the end."""
    texts = [text.strip() for text in texts]
    while texts and not texts[-1]:
        texts.pop()
    return texts
