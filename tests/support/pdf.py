"""Small PDFs for tests."""

import io

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


def _table(**values):
    named = {key: NameObject(f"/{value}") if isinstance(value, str) else value for key, value in values.items()}
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in named.items()})


def pdf(*pages, password=None):
    writer = PdfWriter()
    for text in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = _table(Font=_table(F=_table(Type="Font", Subtype="Type1", BaseFont="Courier")))
        content = ContentStream(None, writer)
        content.set_data(f"BT /F 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password, algorithm="RC4-128")
    data = io.BytesIO()
    writer.write(data)
    return data.getvalue()
