import datetime
import io
import re
import zipfile
from pathlib import Path

import pytest

from ampersat.changes.placing.placing import place
from ampersat.changes.reading.blocks import blocks_in
from ampersat.chat.body import Body
from ampersat.errors import UnreadableError
from ampersat.readers.documents import excel, office
from tests.support.office import SCHEMAS, excel_file, paragraph, run, word_file, zipped
from tests.support.reading import complaint, open_buffer, sent

SAMPLES = Path(__file__).with_name("samples")
TOKEN = "ghp_" + "a1B2" * 9
DAY = datetime.datetime(2024, 3, 1)
LEVEL = '<w:lvl w:ilvl="{}"><w:start w:val="1"/><w:numFmt w:val="{}"/><w:lvlText w:val="{}"/></w:lvl>'
NUMBERING = (
    f'<w:abstractNum w:abstractNumId="0">{LEVEL.format(0, "decimal", "%1.")}{LEVEL.format(1, "lowerRoman", "%1(%2)")}'
    '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2">'
    '<w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride></w:num>'
)


def numbered(depth=0, list_id=1):
    return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>'


def text_of(data):
    return "\n".join(office.office_parts(data, "it"))


def test_a_word_file_keeps_its_structure():
    cells = "".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in ("Zone", "5"))
    power = run("2") + run("31", '<w:vertAlign w:val="superscript"/>')
    body = [
        paragraph("Parcels", '<w:pStyle w:val="Heading1"/>'),
        paragraph(f'{power}{run(" at most.")}<w:r><w:footnoteReference w:id="2"/></w:r>'),
        *(paragraph(step, numbered()) for step in ("Weigh", "Send")),
        f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>",
        *(paragraph(run(line, '<w:rFonts w:ascii="Consolas"/>')) for line in ("if late:", "    pay()")),
    ]
    notes = f'<w:footnote w:id="2">{paragraph("In grams.")}</w:footnote>'
    assert text_of(word_file("".join(body), numbering=NUMBERING, footnotes=notes)) == (
        "# Parcels\n\n2^31 at most.[1]\n\n1. Weigh\n2. Send\n\n|  |  |\n| --- | --- |\n| Zone | 5 |\n\n"
        "```\nif late:\n    pay()\n```\n\n[1] In grams.\n"
    )


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (f'<w:fldSimple w:instr="REF a">{run("Table 2")}</w:fldSimple>', "See Table 2\n"),
        ("<m:oMath><m:r><m:t>x</m:t></m:r></m:oMath>", "See [equation omitted]\n"),
        (
            f'<w:r><w:drawing xmlns:a="{SCHEMAS}/a"><a:inline><a:graphic><a:graphicData><a:chart/></a:graphicData>'
            "</a:graphic></a:inline></w:drawing></w:r>",
            "See [chart omitted]\n",
        ),
        (run("it") + run(" not", "<w:vanish/>"), "[Hidden text is left out.]\n\nSee it\n"),
        (
            f"<w:del><w:r><w:delText>5</w:delText></w:r></w:del><w:ins>{run('6')}</w:ins>",
            "[Tracked changes are shown as if accepted.]\n\nSee 6\n",
        ),
    ],
    ids=["field", "equation", "chart", "hidden", "tracked"],
)
def test_nothing_vanishes_from_a_word_file_unremarked(runs, expected):
    assert text_of(word_file(paragraph(run("See ") + runs))) == expected


def test_items_and_headings_have_the_numbers_that_word_shows():
    style = f'<w:style w:type="paragraph" w:styleId="Heading1"><w:pPr>{numbered()}</w:pPr></w:style>'
    places = ['<w:pStyle w:val="Heading1"/>', numbered(), numbered(1), numbered(1), "", numbered(), numbered(1)]
    body = "".join(paragraph("x", place) for place in [*places, numbered(0, 2), numbered(0, 2)])
    assert text_of(word_file(body, numbering=NUMBERING, styles=style)) == (
        "# 1. x\n\n2. x\n   2(i) x\n   2(ii) x\n\nx\n\n3. x\n   3(i) x\n7. x\n8. x\n"
    )


def test_a_formula_gives_the_value_that_was_last_calculated():
    with zipfile.ZipFile(io.BytesIO(excel_file(A=[["=1+1", '=""', "end"]]))) as written:
        parts = {name: written.read(name).decode() for name in written.namelist()}
    sheet = re.sub(r"(1\+1</f>)<v ?(?:/|></v)>", r"\1<v>2</v>", parts["xl/worksheets/sheet1.xml"])
    parts["xl/worksheets/sheet1.xml"] = sheet.replace('r="B1"', 'r="B1" t="str"')
    assert text_of(zipped(parts)).endswith("|  | A | C |\n| --- | --- | --- |\n| 1 | 2 | end |\n")


def test_a_word_file_says_that_its_page_headers_are_left_out():
    assert text_of(word_file(paragraph("Noon"), header1=paragraph("Draft"))).startswith("[Page headers and footers")


def test_every_sheet_has_its_name_and_each_cell_its_address():
    prices = [["Prices"], [], ["Item", None, "Net"], ["Tea | milk\nhot", None, 3], [None, None, "=SUM(C4:C4)"]]
    assert text_of(excel_file(Prices=prices, Hidden=[])) == (
        "[sheet 1 of 2: Prices]\n|  | A | C |\n| --- | --- | --- |\n| 1 | Prices |\n| 3 | Item | Net |\n"
        "| 4 | Tea \\| milk hot | 3 |\n| 5 |  | =SUM(C4:C4) |\n\n[sheet 2 of 2: Hidden (hidden)]\n[no cells]\n"
    )


@pytest.mark.parametrize(
    ("value", "form", "expected"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (400638133393123, "General", "400638133393123"),
        (0.256, "0.0%", "25.6%"),
        (-1234.5, '"$"#,##0.00;("$"#,##0.00)', "($1,234.50)"),
        (42, "00000", "00042"),
        ("007", "General", "007"),
        (True, "General", "TRUE"),
        (DAY, "mm-dd-yy", "2024-03-01"),
        (DAY, "DD.MM.YYYY", "01.03.2024"),
        (DAY, "d mmm yyyy", "1 Mar 2024"),
        (datetime.time(13, 5, 2, 500_000), "hh:mm:ss.0", "13:05:02.5"),
        (datetime.timedelta(hours=30), "[h]:mm", "30:00"),
    ],
)
def test_a_value_is_written_as_it_is_shown(value, form, expected):
    assert text_of(excel_file(A=[[(value, form)]])).endswith(f"| 1 | {expected} |\n")


def test_an_old_workbook_is_read_too():
    assert text_of((SAMPLES / "prices.xls").read_bytes()).endswith("| 1 | Tea | 2024-03-01 | 25.6% | TRUE |\n")


def test_a_long_sheet_is_cut_and_the_next_is_still_read(monkeypatch):
    monkeypatch.setattr(excel, "MAX_CELLS", 2)
    text = text_of(excel_file(A=[["a"], ["b"], [], ["c"]], B=[["d"]]))
    assert "| 2 | b |\n[... the rows from 4 on are omitted" in text and text.endswith("| 1 | d |\n")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (word_file(paragraph("Noon"))[:120], "damaged"),
        (word_file("<w:p>"), "damaged"),
        (word_file(paragraph("")), "has no text"),
        (word_file(" " * (office.MAX_WORD_XML_BYTES + 1)), "unpacks to over 40 MB"),
        (zipped({"ppt/presentation.xml": ""}), "PowerPoint"),
        (zipped({"xl/workbook.bin": ""}), "binary Excel"),
        (zipped({"content.xml": "", "META-INF/manifest.xml": ""}), "OpenDocument"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(data, cause):
    assert office.is_office(data)
    with pytest.raises(UnreadableError, match=f"it .*{cause}"):
        text_of(data)


@pytest.mark.parametrize(("stream", "cause"), [("EncryptedPackage", "password"), ("WordDocument", "Word 97-2003")])
def test_an_old_or_protected_file_is_known_by_its_streams(stream, cause):
    def entry(name):
        return name.encode("utf-16-le").ljust(64, b"\0") + bytes([2 * len(name) + 2])

    with pytest.raises(UnreadableError, match=cause):
        text_of((SAMPLES / "prices.xls").read_bytes().replace(entry("Workbook"), entry(stream)))


def test_no_break_spaces_do_not_hide_a_secret_from_the_masks(sandbox):
    line = "API_TOKEN\xa0=\xa0Xk39sdfL8Hq2ab"
    sandbox.write({"spec.docx": word_file(paragraph(line)), "spec.txt": f"{line}\n"})
    assert sent(sandbox.scope(), "@spec.docx") == "API_TOKEN = [masked: secret]\n"
    assert sent(sandbox.scope(), "@spec.txt") == "API_TOKEN\xa0=\xa0[masked: secret]\n"


@pytest.mark.parametrize("secret", ["Xk39|sdfL8", "Xk39  sdfL8"])
def test_a_table_does_not_hide_a_secret_of_the_project_from_the_masks(sandbox, secret):
    sandbox.write({".env": f"DB_PASSWORD='{secret}'\n", "logins.xlsx": excel_file(Logins=[["shop", secret]])})
    assert "| shop | [masked: env value] |" in sent(sandbox.scope(), "@logins.xlsx")


def test_a_mention_sends_the_masked_text_on_disk_whatever_the_editor_shows(sandbox):
    sandbox.write({"spec": word_file(paragraph(f"key {TOKEN}")), "a.zip": zipped({"a.txt": "words"})})
    scope = sandbox.scope()
    open_buffer(scope, "spec", '" zip.vim\nword/document.xml\n')
    assert sent(scope, "@./spec") == "key [masked: GitHub token]\n"
    assert "binary file" in complaint(scope, "@a.zip")


@pytest.mark.parametrize(
    "block",
    [
        "```text spec.docx\nMidnight\n```",
        "```text spec.docx\n<<<<<<< SEARCH\nNoon\n=======\nMidnight\n>>>>>>> REPLACE\n```",
        "```text new.xlsx\nMidnight\n```",
        "```diff\n--- a/spec\n+++ b/spec\n@@ -1 +1 @@\n-Noon\n+Midnight\n```",
    ],
    ids=["whole", "edit", "new", "diff"],
)
def test_a_reply_never_changes_a_document(sandbox, block):
    sandbox.write(dict.fromkeys(["spec.docx", "spec"], word_file(paragraph("Noon"))))
    scope = sandbox.scope()
    open_buffer(scope, "spec", "Noon\n")
    placement = place(blocks_in(Body(block)), scope.project, {})
    assert not placement.changes.files and "in its own program" in placement.refused[0].refusal.message
