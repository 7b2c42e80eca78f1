"""Which of a day's reports `check` grades, in a folder that may hold old ones and fixtures too."""

from __future__ import annotations

from enum import IntEnum, auto
from pathlib import Path

from extras.grading.belonging import BY_FIGURES, BY_LABEL, is_data_json
from extras.grading.labels import words
from extras.grading.sorting import OTHER, File

SEARCH_DEPTH = 2  # How many folders down reports are sought.


class _Rank(IntEnum):
    """The plainest first."""

    LABELLED_AT_THE_TOP = auto()
    LABELLED_BELOW = auto()
    LABELLED_WITHOUT_FIELDS = auto()  # Such as each agent's packages, saved beside the report.
    CALLED_REPORT_JSON = auto()  # The exercise's own name for the report of data.json.
    SHARES_FIGURES = auto()
    SHARES_FIGURES_FAR_DOWN = auto()
    SHARES_FIGURES_WITHOUT_FIELDS = auto()
    UNCLAIMED = auto()  # It is this day's only because it is no other's.
    UNCLAIMED_WITHOUT_FIELDS = auto()


def plainest(day: str, claims: list[tuple[File, int]], root: str) -> list[File]:
    """All the reports that tie for the best rank. Each claim is a report and its ground."""
    ranks = [_rank(day, file, ground, root) for file, ground in claims]
    best = min(ranks, default=_Rank.UNCLAIMED)
    tied = [file for (file, _), rank in zip(claims, ranks) if rank == best]
    kept = distinct([f for f in tied if not any(_is_old_copy(f, other, best) for other in tied)])
    is_guess = len(kept) > 1 and best >= _Rank.UNCLAIMED
    return [] if is_guess else kept


def distinct(files: list[File]) -> list[File]:
    """The first of each that have the same bytes."""
    first: dict[bytes | None, File] = {}
    for file in files:
        first.setdefault(file.data, file)
    return list(first.values())


def depth(file: File, root: str) -> int:
    return max(len(Path(file.path).relative_to(root).parts) - 1, 0)


def is_report_json(file: File) -> bool:
    return words(Path(file.path).stem) == ("report",)


def _rank(day: str, file: File, ground: int, root: str) -> _Rank:
    # An empty or torn file is a report gone wrong, so it keeps its rank.
    lacks_fields = file.kind == OTHER and bool(file.document)
    is_far_down = depth(file, root) == SEARCH_DEPTH
    if ground == BY_LABEL:
        if lacks_fields:
            return _Rank.LABELLED_WITHOUT_FIELDS
        return _Rank.LABELLED_BELOW if depth(file, root) else _Rank.LABELLED_AT_THE_TOP
    if is_data_json(day) and is_report_json(file) and not is_far_down:
        return _Rank.CALLED_REPORT_JSON
    if ground == BY_FIGURES:
        if lacks_fields:
            return _Rank.SHARES_FIGURES_WITHOUT_FIELDS
        return _Rank.SHARES_FIGURES_FAR_DOWN if is_far_down else _Rank.SHARES_FIGURES
    return _Rank.UNCLAIMED_WITHOUT_FIELDS if lacks_fields else _Rank.UNCLAIMED


def _is_old_copy(file: File, original: File, rank: _Rank) -> bool:
    """Beside case_1.json, that is old/case_1.json or, at the top, case_1_old.json."""
    path, other = Path(file.path), Path(original.path)
    if path.parent != other.parent:
        return path.name == other.name and other.parent in path.parents
    name, start = words(path.stem), words(other.stem)
    return rank == _Rank.LABELLED_AT_THE_TOP and name != start and name[: len(start)] == start
