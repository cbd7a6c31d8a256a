"""Converts a Word file to Markdown, by way of the HTML that mammoth makes of it."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import mammoth
from bs4 import Tag

from ampersat.errors import UnreadableError
from ampersat.readers.documents.word_numbering import Numbering
from ampersat.readers.html.convert import as_markdown
from ampersat.readers.html.elements import attribute, parse, remove, size

_STYLES = r"""
p[style-name='Title'] => h1:fresh
p[style-name='Quote'] => blockquote > p:fresh
p[style-name='Source Code'] => pre:separator('\n')
p[style-name='Code'] => pre:separator('\n')
p[style-name='HTML Preformatted'] => pre:separator('\n')
comment-reference => sup
"""
# The library numbers each list from 1, and no heading. So the true label travels through it as a bookmark's name.
_LABEL = "ampersat-label:"
_CODE_FONT = re.compile(r"Consolas|Courier|Menlo|Monaco|Mono\b|Cascadia")
_TEXT_PART = re.compile(r"word/(?:document\d*|footnotes|endnotes|comments)\.xml")
_MARGIN_PART = re.compile(r"word/(?:header|footer)\d*\.xml")
# The library drops these without a trace.
_OMITTED = {
    "oMathPara": "equation",
    "oMath": "equation",
    "chart": "chart",
    "relIds": "diagram",
    "OLEObject": "embedded object",
    "altChunk": "embedded document",
}
_REMARKS = {
    "ins": "Tracked changes are shown as if accepted.",
    "del": "Tracked changes are shown as if accepted.",
    "vanish": "Hidden text is left out.",
}


def word_parts(data: bytes, name: str) -> Iterator[str]:
    """Yields the document's text, after a line that says what is left out of it."""
    prepared, remarks = _prepared(data)
    html = mammoth.convert_to_html(
        prepared,
        style_map=_STYLES,
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda _: {}),
        transform_document=mammoth.transforms.paragraph(_with_code_style),
    ).value
    page = parse(html)
    if not size(page):
        raise UnreadableError(f"{name} has no text; if it holds scans, run OCR on them, or mention them as images")
    _mark_up(page)
    if remarks:
        yield f"[{' '.join(dict.fromkeys(remarks))}]\n"
    yield f"{as_markdown(page)}\n"


def _mark_up(page: Tag) -> None:
    """Gives images their marks, and notes, list items and headings their numbers."""
    for image in page.find_all("img"):
        image.replace_with(f"[image omitted: {alt}]" if (alt := attribute(image, "alt")) else "[image omitted]")
    remove(page.find_all("a", href=re.compile(r"^#(?:footnote|endnote|comment)-ref-")))
    for numbered in page.find_all("ol"):
        numbered.name = "ul"
    for number, note in enumerate(page.find_all("li", id=re.compile("^(?:foot|end)note-")), 1):
        note["data-bullet"] = f"[{number}]"
    for bookmark in page.find_all("a", id=re.compile(f"^{_LABEL}")):
        label = attribute(bookmark, "id").removeprefix(_LABEL)
        if bookmark.parent and bookmark.parent.name == "li":
            bookmark.parent["data-bullet"] = label
        else:
            bookmark.replace_with(f"{label} ")


def _with_code_style(paragraph: Any) -> Any:
    """Marks a paragraph in a typewriter's font as code, so that it keeps its indent."""
    runs = mammoth.transforms.get_descendants_of_type(paragraph, mammoth.documents.Run)
    is_plain = not paragraph.numbering and paragraph.style_name in (None, "Normal", "No Spacing")
    is_code = is_plain and runs and all(_CODE_FONT.search(run.font or "") for run in runs)
    return paragraph.copy(style_name="Code") if is_code else paragraph


def _prepared(data: bytes) -> tuple[io.BytesIO, list[str]]:
    """Returns a copy of the file in which nothing vanishes unremarked, and the remarks about the whole of it."""
    copy, remarks = io.BytesIO(), []
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(copy, "w") as target:
        numbering = Numbering(_root(source, "word/numbering.xml"), _root(source, "word/styles.xml"))
        for part in source.namelist():
            content = source.read(part) if part.endswith((".xml", ".rels")) else b""
            if _TEXT_PART.fullmatch(part):
                root = ElementTree.fromstring(content)
                remarks += [_REMARKS[kind] for kind in dict.fromkeys(map(_kind, root.iter())) if kind in _REMARKS]
                namespace = root.tag.removesuffix(_kind(root))
                _mend(root, namespace)
                _label(root, namespace, numbering)
                content = ElementTree.tostring(root)
            elif _MARGIN_PART.fullmatch(part) and "".join(ElementTree.fromstring(content).itertext()).strip():
                remarks.append("Page headers and footers are left out.")
            target.writestr(part, content)
    return copy, remarks


def _root(archive: zipfile.ZipFile, part: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(part) if part in archive.namelist() else "<none/>")


def _label(root: ElementTree.Element, namespace: str, numbering: Numbering) -> None:
    for paragraph in root.findall(f".//{namespace}p"):
        is_deleted = paragraph.find(f"{namespace}pPr/{namespace}rPr/{namespace}del") is not None
        if not is_deleted and (label := numbering.label(paragraph)):
            paragraph.insert(0, ElementTree.Element(f"{namespace}bookmarkStart", {f"{namespace}name": _LABEL + label}))


def _mend(element: ElementTree.Element, namespace: str) -> None:
    """Rewrites what the library would drop, and empties hidden text, which it would show."""
    kind = _kind(element)
    hiding = element.find(f"{namespace}rPr/{namespace}vanish") if kind == "r" else None
    if hiding is not None and hiding.get(f"{namespace}val") not in ("0", "false", "off"):
        element.clear()
    elif kind in ("fldSimple", "dir", "bdo"):
        element.tag = f"{namespace}smartTag"
    elif kind == "Choice":
        element.clear()  # The library reads the `Fallback` beside it, so its paragraphs must not be counted twice.
    elif kind in ("cr", "ptab"):
        element.tag = f"{namespace}br"
    elif omitted := _omitted(element):
        element.clear()
        element.tag, element.text = f"{namespace}t", f"[{omitted} omitted]"
    for child in element:
        _mend(child, namespace)


def _omitted(element: ElementTree.Element) -> str | None:
    """Returns the word for an element that cannot be read. A drawing goes by what it holds."""
    inside = element.findall("*/{*}graphic/{*}graphicData/*") if _kind(element) == "drawing" else [element]
    return _OMITTED.get(_kind(inside[0])) if inside else None


def _kind(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
