"""Small Word and Excel files for tests."""

import io
import zipfile

import openpyxl

SCHEMAS = "http://schemas.openxmlformats.org"
NAMESPACES = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:m="{SCHEMAS}/officeDocument/2006/math"'


def zipped(parts):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return data.getvalue()


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(content, properties=""):
    """`content` is text, or the XML of runs."""
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if content.startswith('<') else run(content)}</w:p>"


def word_file(body, **parts):
    """Each of `parts`, such as `footnotes`, is the XML inside the root of the part with that name."""
    parts["document"] = f"<w:body>{body}</w:body>"
    return zipped({f"word/{name}.xml": f"<w:{name} {NAMESPACES}>{xml}</w:{name}>" for name, xml in parts.items()})


def excel_file(**sheets):
    """Each sheet is a list of rows. A cell is a value, or a value and its number format."""
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Hidden" else "visible"
        for number, row in enumerate(rows, 1):
            for column, content in enumerate(row, 1):
                value, *form = content if isinstance(content, tuple) else (content,)
                cell = sheet.cell(number, column, value)
                cell.number_format = form[0] if form else cell.number_format
    book.save(data)
    return data.getvalue()
