import io
import itertools

import pytest
from reportlab.lib import colors
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table

from gleanwell.extraction.files.pdf import document
from gleanwell.extraction.files.reader import read_file
from gleanwell.schemas.errors import Unreadable

BODY = ParagraphStyle("body", fontName="Helvetica", fontSize=10, leading=12)
PROSE = "The council looked at every application that came in during the year and wrote to each of them. " * 4
HEADER = ["Reference", "Applicant", "Purpose", "Paid on", "Amount"]
PURPOSES = ["New roof", "Repairs to the hall floor and the kitchen after the winter floods", "Minibus", "Kit and nets"]
BOLD_HEADER = ("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold")
STYLES = {
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, colors.black)],
    "inner grid": [("INNERGRID", (0, 0), (-1, -1), 0.5, colors.black)],
    "rows ruled": [("LINEBELOW", (0, 0), (-1, -1), 0.5, colors.black)],
    "columns ruled": [
        ("BOX", (0, 0), (-1, -1), 0.5, colors.black),
        ("LINEAFTER", (0, 0), (-1, -1), 0.5, colors.black),
        ("LINEBELOW", (0, 0), (-1, 0), 0.5, colors.black),
    ],
    "header ruled": [("LINEABOVE", (0, 0), (-1, 0), 1, colors.black), ("LINEBELOW", (0, 0), (-1, 0), 1, colors.black)],
    "striped": [("ROWBACKGROUNDS", (0, 0), (-1, -1), [colors.white, colors.lightgrey]), BOLD_HEADER],
    "bare": [],
}


def grants(count):
    return [
        [
            f"G/{100 + n}",
            f"{['Alder', 'Birch Lane', 'Elm'][n % 3]} Club",
            PURPOSES[n % 4],
            f"{n % 27 + 1} May 2025",
            f"{n * 317 + 9:,}.50",
        ]
        for n in range(count)
    ]


def build(*story, **options):
    def footer(canvas, doc):
        canvas.drawString(72, 40, "Wend Valley Council")
        canvas.drawRightString(520, 40, f"Page {doc.page}")

    out = io.BytesIO()
    SimpleDocTemplate(out, **options).build(list(story), onFirstPage=footer, onLaterPages=footer)
    return out.getvalue()


def drawn(lines, font="Helvetica", turn=0):
    """Each line is a list of (x, text); a negative x aligns the text's right end."""
    out = io.BytesIO()
    canvas = Canvas(out, pagesize=(800, 800))
    canvas.translate(400, 400)
    canvas.rotate(turn)
    canvas.translate(-400, -400)
    canvas.setFont(font, 10)
    for number, line in enumerate(lines):
        for x, text in line:
            (canvas.drawString if x > 0 else canvas.drawRightString)(abs(x), 740 - 13 * number, text)
    canvas.save()
    return out.getvalue()


def cells(table):
    return [row.cells for row in table.rows]


@pytest.mark.parametrize(
    ("style", "align", "repeat"), list(itertools.product(STYLES, ["TOP", "MIDDLE", "BOTTOM"], [0, 1]))
)
def test_a_table_with_wrapped_cells_is_one_table_over_several_pages(style, align, repeat):
    rows = grants(70)
    data = [HEADER] + [[*row[:2], Paragraph(row[2], BODY), *row[3:]] for row in rows]
    commands = [*STYLES[style], ("VALIGN", (0, 0), (-1, -1), align), ("ALIGN", (-1, 0), (-1, -1), "RIGHT")]
    table = Table(data, colWidths=[65, 95, 130, 80, 70], style=commands, repeatRows=repeat)
    (found,) = read_file(build(Paragraph(PROSE, BODY), Spacer(1, 12), table, Paragraph(PROSE, BODY))).tables
    assert (found.headers, cells(found), found.doubt) == (HEADER, rows, "")


@pytest.mark.parametrize("style", STYLES)
def test_a_table_of_words_alone_is_read(style):
    rows = [[f"{name} Hall", ward, "Open"] for name in ("Alder", "Birch", "Elm") for ward in ("North", "Old Town")]
    (found,) = read_file(build(Table([["Venue", "Ward", "State"], *rows], style=STYLES[style]))).tables
    assert (found.headers, cells(found)) == (["Venue", "Ward", "State"], rows)


@pytest.mark.parametrize("style", STYLES)
def test_tables_on_one_page_are_told_apart_by_their_captions(style):
    first = [["Ward", "Homes"], ["North", "12"], ["South", "40"], ["East", "7"]]
    second = [["Park", "Trees", "Benches"], ["Alder", "90", "4"], ["Birch", "15", "2"], ["Elm", "8", "11"]]
    story = [Paragraph("Table 1: Homes", BODY), Table(first, style=STYLES[style]), Spacer(1, 8)]
    story += [Paragraph("Table 2: Parks", BODY), Table(second, style=STYLES[style])]
    found = [(table.name, [table.headers, *cells(table)]) for table in read_file(build(*story)).tables]
    assert found == [("Table 1: Homes", first), ("Table 2: Parks", second)]


@pytest.mark.parametrize("style", ["grid", "rows ruled", "bare"])
@pytest.mark.parametrize("lower", [["Men", "Women", "Men", "Women"], ["Men", "Women", "Farms", "Mills"]])
def test_stacked_headers_are_joined(style, lower):
    data = [["District", "Urban", "", "Rural", ""], ["", *lower]]
    data += [[name, *(str(900 + 37 * n + k * k) for k in range(4))] for n, name in enumerate(["Alder", "Birch", "Elm"])]
    spans = [("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0)), ("SPAN", (0, 0), (0, 1))]
    table = Table(data, colWidths=70, style=[*STYLES[style], *spans, ("ALIGN", (1, 0), (-1, -1), "CENTER")])
    (found,) = read_file(build(table)).tables
    upper = ["Urban", "Urban", "Rural", "Rural"]
    assert found.headers == ["District", *(f"{a} {b}" for a, b in zip(upper, lower, strict=True))]
    assert cells(found) == data[2:]


def test_merged_chinese_cells_repeat_their_value():
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    data = [["地区", "单位\n名称", "金额"], ["东区", "第一\n中学", "12"], ["", "第二中学", "30"], ["合计", "", "42"]]
    style = [*STYLES["grid"], ("FONTNAME", (0, 0), (-1, -1), "STSong-Light"), ("SPAN", (0, 1), (0, 2))]
    (found,) = read_file(build(Table(data, style=style))).tables
    assert found.headers == ["地区", "单位名称", "金额"]
    assert cells(found)[:2] == [["东区", "第一中学", "12"], ["东区", "第二中学", "30"]]
    assert [row.total for row in found.rows] == [False, False, True]


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_accounts_with_leaders_signs_and_groups_are_read_at_any_angle(turn):
    lines = [
        [(72, "Item"), (-380, "2024"), (-480, "2025")],
        [(72, "Income:")],
        [(80, "Rents ............................"), (320, "$"), (-380, "1,200"), (420, "$"), (-480, "1,350")],
        [(80, "Grants . . . . . . . . . . . ."), (-380, "75"), (-480, "(20)")],
        [(72, "Spending:")],
        [(80, "Wages and other payments to")],
        [(86, "members of staff"), (-380, "800"), (-480, "910")],
        [(80, "Heating"), (-480, "66")],
        [(72, "Source: the ledger")],
    ]
    (found,) = read_file(drawn(lines, turn=turn)).tables
    assert found.headers == ["Item", "2024", "2025", "Group"]
    assert cells(found) == [
        ["Rents", "$ 1,200", "$ 1,350", "Income:"],
        ["Grants", "75", "(20)", "Income:"],
        ["Wages and other payments to members of staff", "800", "910", "Spending:"],
        ["Heating", None, "66", "Spending:"],
    ]


def test_a_typewritten_table_keeps_its_blank_cells_in_place():
    text = ["NAME           WARD     VOTES  SPOILT", "Ann Lee        Old Town   120       3"]
    text += [
        "Bo Marsh       North            14".replace("    14", "       14"),
        "Cy de la Rue   North     1044       0",
    ]
    (found,) = read_file(drawn([[(72, line)] for line in text], font="Courier")).tables
    assert found.headers == ["NAME", "WARD", "VOTES", "SPOILT"]
    assert cells(found) == [
        ["Ann Lee", "Old Town", "120", "3"],
        ["Bo Marsh", "North", None, "14"],
        ["Cy de la Rue", "North", "1044", "0"],
    ]


def test_a_table_inside_one_of_two_columns_of_prose_is_read_alone():
    prose = "the council looked at each of them and wrote back"
    table = [["Ward", "Homes"], ["North", "12"], ["South", "40"], ["East", "7"]]
    lines = [[(72, prose), (320, prose)]] * 8 + [[(72, prose), (340, a), (-480, b)] for a, b in table]
    (found,) = read_file(drawn(lines + lines[:8])).tables
    assert [found.headers, *cells(found)] == table


def test_figures_that_do_not_line_up_are_doubted():
    lines = [[(72, "Ward"), (200, "Homes and shops counted")], [(72, "North"), (200, "About twelve of each kind")]]
    lines += [[(72, name), (200, "Not counted in this year")] for name in ("West", "Vale", "Hill")]
    (found,) = read_file(drawn([*lines, [(72, "South"), (200, "40"), (260, "7")]])).tables
    assert "do not line up" in found.doubt


def test_text_labels_and_metadata_are_read():
    lines = [Paragraph(text, BODY) for text in ("Reference: WV-7", "Opens at 10:30", PROSE)]
    terms = Table([["Bid bond", "£2,000"], ["Closing date", "11 June 2025"]], style=STYLES["grid"])
    content = read_file(build(*lines, terms, title="Tender", author="Wend Valley"))
    assert content.labels == {"Reference": "WV-7", "Bid bond": "£2,000", "Closing date": "11 June 2025"}
    assert PROSE.strip() in " ".join(content.text.split())
    assert content.metadata.items() >= {"title": "Tender", "author": "Wend Valley", "pages": "1"}.items()


def test_a_locked_pdf_is_refused_as_locked():
    with pytest.raises(Unreadable, match="locked"):
        read_file(build(Paragraph(PROSE, BODY), encrypt=StandardEncryption("secret")))


def test_a_scan_is_refused_as_a_scan():
    from PIL import Image

    out = io.BytesIO()
    canvas = Canvas(out)
    canvas.drawImage(ImageReader(Image.new("L", (20, 20))), 0, 0, 590, 840)
    canvas.drawString(72, 20, "Scanned copy")
    canvas.save()
    with pytest.raises(Unreadable, match="scanned"):
        read_file(out.getvalue())


def test_a_pdf_that_is_cut_short_is_refused():
    with pytest.raises(Unreadable, match="broken"):
        read_file(build(Paragraph(PROSE, BODY))[:600])


def test_a_pdf_past_the_page_limit_is_refused():
    out = io.BytesIO()
    canvas = Canvas(out)
    for _ in range(document.PDF_PAGES + 1):
        canvas.showPage()
    canvas.save()
    with pytest.raises(Unreadable, match="limit"):
        read_file(out.getvalue())


def test_text_that_is_printed_twice_is_read_once():
    canvas = Canvas(out := io.BytesIO())
    for shift in (0, 0.4):
        canvas.drawString(72 + shift, 700, "Mill Hill Ltd")
        canvas.drawString(300 + shift, 700 - shift, "1100")
    canvas.save()
    assert read_file(out.getvalue()).text.split() == ["Mill", "Hill", "Ltd", "1100"]
