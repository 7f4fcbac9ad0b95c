"""Results as text: tables, annotation files and pictures; and the spans that users bring."""

from meltrans.formats.exports import render, rows, save
from meltrans.formats.picture import plot
from meltrans.formats.spans import read_spans
from meltrans.formats.summary import summarise

__all__ = ["plot", "read_spans", "render", "rows", "save", "summarise"]
