"""Converts a Jupyter notebook to text: its cells and their outputs, without image data."""

import json
import re
from collections.abc import Callable
from typing import Any

from ampersat.decoding import with_line_feeds
from ampersat.readers.terminal.screen import clean

MAX_OUTPUT_CHARACTERS = 4000
_OPENING = re.compile(r'\s*\{\s*"(?:cells|nbformat|nbformat_minor|metadata|worksheets)"\s*:')
_INLINE_DATA = re.compile(r"(data:[\w/+.-]{1,60});base64,[A-Za-z0-9+/=]{100,}")
_RAW_DATA = re.compile(r'(?<=")[A-Za-z0-9+/]{400,}=*(?=(?:\\n)?(?:"|\Z))')
_TEXT_TYPES = ("text/markdown", "text/plain", "text/latex", "text")


def may_be_notebook(start: str) -> bool:
    """Returns whether text starts like a notebook's JSON."""
    return bool(_OPENING.match(start))


def notebook_text(text: str, mask: Callable[[str], str]) -> str | None:
    """Returns a notebook's cells and outputs as text, or None for other JSON. `mask` sees each output before it is cut.

    A notebook that does not parse, as after a merge conflict, is returned as it is, except for its image data.
    """
    try:
        notebook = json.loads(text)
        if "nbformat" not in notebook:
            return None
        cells = notebook["cells"] if "cells" in notebook else [c for s in notebook["worksheets"] for c in s["cells"]]
        metadata = notebook.get("metadata") or {}
        language = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get("language")
        return "\n".join(_cell(n, cell, language, mask) for n, cell in enumerate(cells, 1)) or "[no cells]\n"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if '"cell_type"' not in text:
            return None
        return _RAW_DATA.sub("[data omitted]", _INLINE_DATA.sub(r"\1 [data omitted]", with_line_feeds(text)))


def _cell(number: int, cell: dict[str, Any], language: str | None, mask: Callable[[str], str]) -> str:
    kind = cell.get("cell_type", "code")
    source = _INLINE_DATA.sub(r"\1 [data omitted]", with_line_feeds(_joined(cell.get("source", cell.get("input")))))
    lines = [f"[cell {number}: {language or kind if kind == 'code' else kind}]", source.rstrip()]
    if output := "\n".join(filter(None, map(_output, cell.get("outputs") or ()))):
        lines += [f"[output of cell {number}]", _truncated(mask(output))]
    return "".join(f"{line}\n" for line in lines if line)


def _output(output: dict[str, Any]) -> str:
    if "ename" in output:
        return clean("\n".join(output.get("traceback") or [f"{output['ename']}: {output.get('evalue')}"])).rstrip()
    data = output.get("data", output)
    text = next((clean(_joined(data[form])).rstrip() for form in _TEXT_TYPES if form in data), "")
    others = [form for form in data if form.startswith("image/") or form == "png" or (not text and "/" in form)]
    return "\n".join(filter(None, [text, f"[{others[0]} omitted]" if others else ""]))


def _truncated(output: str) -> str:
    """Keeps the whole lines at the start and the end of long output."""
    if len(output) <= MAX_OUTPUT_CHARACTERS:
        return output
    half = MAX_OUTPUT_CHARACTERS // 2
    head, tail = output[:half].rpartition("\n")[0], output[-half:].partition("\n")[2]
    return f"{head}\n[... {len(output) - len(head) - len(tail)} characters omitted ...]\n{tail}".strip("\n")


def _joined(text: str | list[str] | None) -> str:
    return "".join(text or "")
