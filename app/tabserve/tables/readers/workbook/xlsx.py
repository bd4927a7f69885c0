"""The parts of an xlsx file, in its usual form or in Strict OOXML, which differs in its namespaces."""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from functools import lru_cache
from typing import cast
from xml.etree.ElementTree import Element, fromstring, iterparse, parse

import numpy as np

from tabserve.tables.parsing.cells import Valueless, distinct_text
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.workbook.book import Block, SheetEntry
from tabserve.tables.readers.workbook.number_formats import Meaning, meaning_of, typed_number
from tabserve.tables.readers.workbook.sheet_xml import TRUE, XmlCells, column_letters, xml_cells

_XML_EXPANSION = 8  # a sheet's XML is far larger than the same table as CSV
_BARE_VALUE = re.compile(r"<v>([^<&\r]*)</v>")
_ESCAPE = re.compile(r"_x((?![dD][89a-fA-F])[0-9A-Fa-f]{4})_")


class XlsxBook:
    def __init__(self, source: Source) -> None:
        with source.open() as file:
            self._archive = zipfile.ZipFile(io.BytesIO(file.read()))
        source.check_size(sum(part.file_size for part in self._archive.infolist()), _XML_EXPANSION)
        path = next(target for kind, target in self._relations("").values() if kind == "officeDocument")
        root, relations = self._root(path), self._relations(path)
        self.sheets = []
        for sheet in root.iterfind("{*}sheets/{*}sheet"):
            relation = next(value for name, value in sheet.items() if name.endswith("}id"))
            kind, target = relations[relation]
            if kind == "worksheet":
                self.sheets.append(
                    SheetEntry(sheet.get("name", ""), target, sheet.get("state", "visible") == "visible")
                )

        parts = dict(relations.values())
        is_1904 = any(settings.get("date1904") in TRUE for settings in root.iterfind("{*}workbookPr"))
        self._meanings = self._read_meanings(parts["styles"], is_1904) if "styles" in parts else {}
        """By a cell's style, what its number means."""
        self._strings: list[str] = []
        if "sharedStrings" in parts:
            self._strings = list(map(_rich_text, self._elements(parts["sharedStrings"], "si")))

    def blocks(self, sheet: SheetEntry) -> Iterator[Block]:
        with self._archive.open(sheet.place) as file:
            yield from map(self._block, xml_cells(file))

    def _block(self, cells: XmlCells) -> Block:
        """Cells that are written alike are read once."""
        distinct, codes = distinct_text(cells.markup)
        values = list(map(self._value, distinct))
        unsaved = [code for code, value in enumerate(values) if isinstance(value, Element)]
        codes = codes.copy()
        for cell in np.flatnonzero(np.isin(codes, unsaved)).tolist():
            place = f"{column_letters(cells.columns[cell])}{cells.lines[cell]}"
            values.append(_unsaved(cast(Element, values[codes[cell]]), place))
            codes[cell] = len(values) - 1
        return Block(cells.lines, cells.columns, codes, values, cells.hidden_lines, cells.merges)

    def _value(self, markup: str) -> object:
        """For a formula with no saved value, its element."""
        attributes, _, content = markup.partition(">")
        kind, style = _kind_and_style(attributes)
        if bare := _BARE_VALUE.fullmatch(content):
            return self._stored_value(bare[1], kind, style) if bare[1] else None
        cell = fromstring(f'<c xmlns="sheet">{content}</c>')
        if (inline := cell.find("{sheet}is")) is not None:
            return _rich_text(inline) or None
        if stored := cell.findtext("{sheet}v"):
            return self._stored_value(stored, kind, style)
        is_empty_text = kind == "str" and stored is not None
        return None if is_empty_text else cell.find("{sheet}f")

    def _stored_value(self, stored: str, kind: str, style: str) -> object:
        if kind == "n":
            return typed_number(float(stored), self._meanings.get(style))
        if kind == "s":
            return self._strings[int(stored)] or None
        if kind == "b":
            return stored in TRUE
        return _iso_moment(stored) if kind == "d" else _unescaped(stored)

    def _elements(self, path: str, name: str) -> Iterator[Element]:
        """Each element of that name in turn, without keeping the earlier ones."""
        ending = "}" + name
        with self._archive.open(path) as file:
            for _, element in iterparse(file):
                if element.tag.endswith(ending):
                    yield element
                    element.clear()

    def _root(self, path: str) -> Element:
        with self._archive.open(path) as file:
            return parse(file).getroot()

    def _relations(self, path: str) -> dict[str, tuple[str, str]]:
        """By id, the kind and path of each part that this one refers to."""
        folder, name = posixpath.split(path)
        relations = {}
        for relation in self._root(posixpath.join(folder, "_rels", f"{name}.rels")):
            kind = relation.get("Type", "").rpartition("/")[2]
            target = posixpath.normpath(posixpath.join("/", folder, relation.get("Target", "")))
            relations[relation.get("Id", "")] = kind, target.lstrip("/")
        return relations

    def _read_meanings(self, path: str, is_1904: bool) -> dict[str, Meaning]:
        root = self._root(path)
        defined = {}
        for entry in root.iterfind("{*}numFmts/{*}numFmt"):
            defined[int(entry.get("numFmtId", 0))] = entry.get("formatCode", "")[:255]
        meanings = {}
        for position, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
            if meaning := meaning_of(int(style.get("numFmtId", 0)), defined, is_1904=is_1904):
                meanings[str(position)] = meaning
        return meanings


def _rich_text(element: Element) -> str:
    """The text of all its runs, without the phonetic guides."""
    pieces = []
    for child in element:
        if child.tag.endswith("}t"):
            pieces.append(child.text or "")
        elif child.tag.endswith("}r"):
            pieces.append(child.findtext("{*}t", ""))
    return _unescaped("".join(pieces))


def _unescaped(text: str) -> str:
    """XML cannot hold control characters, so a carriage return is stored as _x000D_."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)


@lru_cache(maxsize=1000)
def _kind_and_style(attributes: str) -> tuple[str, str]:
    cell = fromstring(f"<c {attributes}/>")
    return cell.get("t", "n"), cell.get("s", "0")


def _iso_moment(stored: str) -> date | time:
    if "-" not in stored[:5]:
        return time.fromisoformat(stored).replace(tzinfo=None)
    moment = datetime.fromisoformat(stored).replace(tzinfo=None)
    return moment.date() if moment.time() == time() else moment


def _unsaved(formula: Element, place: str) -> Valueless:
    cause = f"Cell {place} has a formula with no saved value: open the workbook in a spreadsheet and save it again."
    return Valueless(f"={formula.text or ''}", cause)
