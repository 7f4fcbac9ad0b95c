"""Reading and writing CSV tables, as spreadsheets save and open them."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from meltrans.errors import MeltransError
from meltrans.files import read_text

LIMIT_MB = 500
HEADER_WITHIN = 50  # rows
PATH_ALIASES = {"file": "path", "filename": "path", "file_name": "path"}
FORMULA = re.compile(r"'*[=+\-@\t\r]")
CLOCK = re.compile(r"(?:(?:(\d{1,9}):)?(\d{1,9}):)?(\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:\s*s)?")
# With a decimal mark too, a mark between thousands cannot be taken for one.
GROUPED = re.compile(r"\d{1,3}([,.'\s])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
DAYS = re.compile(r"(\d{1,5}) days?(?:,? (?=\d)|$)")  # as pandas and Python print a duration


class Row(NamedTuple):
    number: int  # as a spreadsheet counts
    cells: dict[str, str]  # the filled cells of the columns that were asked for
    others: dict[str, str]  # every other column, by its header as typed


def read_table(
    path: Path, required: tuple[str, ...], optional: tuple[str, ...], aliases: Mapping[str, str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's number and its filled cells, by column name."""
    return ((row.number, row.cells) for row in read_rows(path, required, optional, aliases))


def read_rows(
    path: Path, required: tuple[str, ...], optional: tuple[str, ...], aliases: Mapping[str, str]
) -> Iterator[Row]:
    """The header is the first row that names the required columns, under whichever separator."""
    text = read_text(path, LIMIT_MB)
    try:
        for separator in ",;\t|":
            rows = _split(text, separator)
            for _, cells, _ in islice(rows, HEADER_WITHIN):
                heads = [cell.strip() for cell in cells]
                typed = [head.casefold() for head in heads]
                names = [n if aliases.get(n) in typed else aliases.get(n, n) for n in typed]
                if set(required) <= set(names):
                    yield from _records(path, rows, heads, names, required + optional)
                    return
    except csv.Error as error:
        raise MeltransError(f"{path}: not a readable table ({error})") from error
    raise MeltransError(f"{path}: no header row with the columns {' and '.join(required)}")


def _split(text: str, separator: str) -> Iterator[tuple[int, list[str], bool]]:
    """Each row's number and cells, and whether a stray quote has made it swallow later lines."""
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    lines, start = io.StringIO(text, newline=""), 0
    for number, cells in enumerate(read(lines), 1):
        typed, start, runs_on = text[start : lines.tell()].rstrip(), lines.tell(), False
        if "\n" in typed or "\r" in typed:  # within one line, loose quotes lose no row
            try:
                next(read([typed], strict=True))
            except csv.Error:
                runs_on = True
        yield number, cells, runs_on


def _records(
    path: Path,
    rows: Iterable[tuple[int, list[str], bool]],
    heads: list[str],
    names: list[str],
    wanted: tuple[str, ...],
) -> Iterator[Row]:
    if twice := [name for name in wanted if names.count(name) > 1]:
        raise MeltransError(f"{path}: more than one column gives the {twice[0]}")
    known = {name: at for at, name in enumerate(names) if name in wanted}
    own: dict[str, int] = {}
    for at, head in enumerate(map(_unguard, heads)):
        if names[at] not in wanted:
            own[head if head and head not in own else f"{head or 'column'} {at + 1}"] = at
    header = [head.casefold() for head in heads]
    for number, cells, runs_on in rows:
        if runs_on:
            raise MeltransError(f"{path}: row {number} opens a quote that it does not close")
        cells = [cell.strip() for cell in cells]
        if any(cells[len(names) :]):
            raise MeltransError(
                f"{path}: row {number} has more cells than the header; "
                "put quotes around text that holds the separator"
            )
        if any(cells) and [cell.casefold() for cell in cells] != header:
            cells = [*map(_unguard, cells), *[""] * (len(names) - len(cells))]
            filled = {name: cells[at] for name, at in known.items() if cells[at]}
            yield Row(
                number, filled, {h: cells[at] for h, at in own.items() if heads[at] or cells[at]}
            )


def parse_path(text: str) -> str:
    """A path as it is typed on any system."""
    return os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111  # Path's raises on "~a.wav"


def parse_seconds(text: str) -> float:
    """Read `90.5`, `90,5`, `1,090.5`, `1:30.5`, `00:01:30,500` or `0 days 00:01:30.500000`."""
    if grouped := GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if (days := DAYS.match(text)) and "day" not in text[days.end() :]:
        return 86_400 * int(days[1]) + parse_seconds(text[days.end() :] or "0")
    if not (match := CLOCK.fullmatch(text)):
        try:
            if math.isfinite(value := float(text)) and 0 <= value < 1e12:
                return value
        except ValueError:
            pass
        raise MeltransError(f"{text[:40]!r} is not a time, such as 90.5 or 1:30.5")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def parse_end(text: str) -> float | None:
    """A time, or None for the end of the recording, which pandas prints as `NaT`."""
    return None if text.casefold() == "nat" else parse_seconds(text)


def csv_line(cells: Iterable[object]) -> str:
    """One row. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    line = io.StringIO()
    guarded = (f"'{c}" if isinstance(c, str) and FORMULA.match(c) else c for c in cells)
    csv.writer(line).writerow(guarded)
    return line.getvalue().removesuffix("\r\n") + "\n"


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
