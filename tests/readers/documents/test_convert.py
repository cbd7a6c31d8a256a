import json

import pytest

from ampersat.errors import DeniedError, UnreadableError
from ampersat.readers.documents.convert import read_document
from tests.support.pdf import pdf
from tests.support.reading import open_buffer

TOKEN = "ghp_" + "a1B2" * 9
PICTURE = "iVBORw0KGgo" + "A" * 5000
NOTEBOOK = {
    "cells": [
        {"cell_type": "markdown", "source": ["# Café\n", f"![chart](data:image/png;base64,{PICTURE})"]},
        {
            "cell_type": "code",
            "source": [f'key = "{TOKEN}"\n', "plot()"],
            "outputs": [
                {"output_type": "stream", "text": ["10%\r", "100%\n"]},
                {"output_type": "display_data", "data": {"image/png": PICTURE, "text/plain": ["<Figure>"]}},
                {"output_type": "error", "ename": "E", "evalue": "", "traceback": ["\x1b[31mValueError\x1b[0m: no"]},
            ],
        },
    ],
    "metadata": {"language_info": {"name": "python"}},
    "nbformat": 4,
}
CELLS = """\
[cell 1: markdown]
# Café
![chart](data:image/png [data omitted])

[cell 2: python]
key = "[masked: GitHub token]"
plot()
[output of cell 2]
100%
<Figure>
[image/png omitted]
ValueError: no
"""


def text_of(sandbox, name, content):
    sandbox.write({name: content})
    file = read_document(sandbox.root / name, sandbox.scope(), typed=True)
    return file and file.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["a.ipynb", "download"])
def test_a_notebook_is_its_cells_without_image_data(sandbox, name, encoding):
    saved = json.dumps(NOTEBOOK, indent=1, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)
    assert text_of(sandbox, name, saved) == CELLS


def test_an_unsaved_notebook_wins_and_a_saved_change_is_seen(sandbox):
    sandbox.write({"a.ipynb": json.dumps(NOTEBOOK)})
    scope, path = sandbox.scope(), sandbox.root / "a.ipynb"
    assert "plot()" in read_document(path, scope, typed=True).text
    sandbox.write({"a.ipynb": json.dumps(NOTEBOOK).replace("plot", "saved")})
    assert "saved()" in read_document(path, scope, typed=True).text
    open_buffer(scope, "a.ipynb", json.dumps(NOTEBOOK).replace("plot", "unsaved"))
    assert "unsaved()" in read_document(path, scope, typed=True).text


def test_a_broken_notebook_goes_as_it_is_but_for_its_images(sandbox):
    text = text_of(sandbox, "a.ipynb", json.dumps(NOTEBOOK, indent=1).replace('"metadata"', '<<<<<<< HEAD\n"metadata"'))
    assert "<<<<<<< HEAD" in text and "plot()" in text and len(text) < 1000


def test_a_long_output_keeps_its_ends(sandbox):
    cell = {"cell_type": "code", "source": "train()", "outputs": [{"text": [f"epoch {n}\n" for n in range(9000)]}]}
    text = text_of(sandbox, "a.ipynb", json.dumps({"nbformat": 4, "cells": [cell]}))
    assert "epoch 0\n" in text and "epoch 8999\n" in text and "omitted" in text and len(text) < 5000


@pytest.mark.parametrize(
    "name, content",
    [("a.pdf", "plain words"), ("a.ipynb", "print(1)"), ("a.json", '{"cells": [1]}'), ("a.py", 'MAGIC = "%PDF-1.7"')],
)
def test_a_name_alone_makes_no_document(sandbox, name, content):
    assert text_of(sandbox, name, content) is None


def test_a_pdf_is_its_text_by_page(sandbox):
    text = text_of(sandbox, "paper", pdf("First words", "", f"key {TOKEN}"))
    assert text == (
        "[page 1 of 3]\nFirst words\n\n[page 2 of 3]\n[no text on this page]\n\n"
        "[page 3 of 3]\nkey [masked: GitHub token]\n"
    )


@pytest.mark.parametrize(
    "content, cause", [(pdf(""), "OCR"), (pdf("x", password="word"), "encrypted"), (pdf("x")[:200], "damaged")], ids=len
)
def test_a_pdf_without_text_says_why(sandbox, content, cause):
    with pytest.raises(UnreadableError, match=f"a.pdf .*{cause}"):
        text_of(sandbox, "a.pdf", content)


def test_documents_pass_the_gate(sandbox):
    sandbox.write({".ampersatignore": "*.pdf\n"})
    with pytest.raises(DeniedError):
        text_of(sandbox, "a.pdf", pdf("private"))
