"""Converts a Word file to Markdown, by way of the HTML that mammoth makes of it."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import mammoth

from ampersat.errors import UnreadableError
from ampersat.readers.html.convert import as_markdown
from ampersat.readers.html.elements import attribute, parse, size

_STYLES = r"""
p[style-name='Title'] => h1:fresh
p[style-name='Quote'] => blockquote > p:fresh
p[style-name='Source Code'] => pre:separator('\n')
p[style-name='Code'] => pre:separator('\n')
p[style-name='HTML Preformatted'] => pre:separator('\n')
comment-reference => sup
"""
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
    for image in page.find_all("img"):
        image.replace_with(f"[image omitted: {alt}]" if (alt := attribute(image, "alt")) else "[image omitted]")
    for link in page.find_all("a", href=re.compile(r"^#(?:footnote|endnote|comment)-ref-")):
        link.extract()
    for number, note in enumerate(page.find_all("li", id=re.compile("^(?:foot|end)note-")), 1):
        note["data-bullet"] = f"[{number}]"
        note.parent.name = "ul"  # type: ignore[union-attr]
    if len(page.find_all("ol")) > 1:
        remarks.append("Each list is numbered from 1, which may differ from the document.")
    if remarks:
        yield f"[{' '.join(dict.fromkeys(remarks))}]\n"
    yield f"{as_markdown(page)}\n"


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
        for part in source.namelist():
            content = source.read(part) if part.endswith((".xml", ".rels")) else b""
            if _TEXT_PART.fullmatch(part):
                root = ElementTree.fromstring(content)
                remarks += [_REMARKS[kind] for kind in dict.fromkeys(map(_kind, root.iter())) if kind in _REMARKS]
                _mend(root, root.tag.removesuffix(_kind(root)))
                content = ElementTree.tostring(root)
            elif _MARGIN_PART.fullmatch(part) and "".join(ElementTree.fromstring(content).itertext()).strip():
                remarks.append("Page headers and footers are left out.")
            target.writestr(part, content)
    return copy, remarks


def _mend(element: ElementTree.Element, namespace: str) -> None:
    """Rewrites what the library would drop, and empties hidden text, which it would show."""
    kind = _kind(element)
    hiding = element.find(f"{namespace}rPr/{namespace}vanish") if kind == "r" else None
    if hiding is not None and hiding.get(f"{namespace}val") not in ("0", "false", "off"):
        element.clear()
    elif kind in ("fldSimple", "dir", "bdo"):
        element.tag = f"{namespace}smartTag"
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
