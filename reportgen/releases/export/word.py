"""A report as a Word file: methods, results, references and a supplement."""

from __future__ import annotations

import base64
import io
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, BinaryIO

import docx
import lxml.html
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.exceptions import InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Length, Pt, RGBColor

from reportgen.releases.export.drawing import drawn
from reportgen.releases.export.manuscript import Cited, Exhibit, Part, Reference, Title, manuscript
from reportgen.releases.export.office import repack, writable
from reportgen.releases.export.word_tables import table_xml, transposed, widths
from reportgen.results.gated import Results
from reportgen.results.report import Report
from reportgen.site import formats
from reportgen.site.authored import byline
from reportgen.site.blocks import Facts, Figure, Findings, Table, Text

PAGE, MARGIN = (Cm(21), Cm(29.7)), Cm(2.2)
WIDTH, TALLEST = PAGE[0] - 2 * MARGIN, Cm(21)
DOTS_PER_PIXEL = 3.2
"""A chart is about 650 pixels wide, so this gives over 300 dots to the inch at the page's width."""
MOST_ROWS = 250
STYLES = {
    # name: font, points, bold, points before and after
    "Normal": ("Times New Roman", 11, False, 0, 7),
    "Title": ("Arial", 17, True, 0, 6),
    "Subtitle": ("Arial", 10, False, 0, 10),
    "Heading 1": ("Arial", 13, True, 18, 6),
    "Heading 2": ("Arial", 11, True, 14, 4),
    "Heading 3": ("Arial", 9.5, True, 8, 2),
    "Caption": ("Arial", 9, False, 8, 5),
    "Table Text": ("Arial", 8.5, False, 1.5, 1.5),
    "Note": ("Arial", 8, False, 4, 12),
    "Reference": ("Times New Roman", 10, False, 0, 3),
}


def write_paper(results: Results, file: BinaryIO) -> None:
    report = Report(results)
    parts = list(map(_fitted, manuscript(report)))
    charts = [
        (part.name, chart)
        for part in parts
        if isinstance(part, Exhibit) and isinstance(figure := part.block, Figure)
        for chart in (figure.parts() if figure.parts else [figure.chart])
    ]
    pictures: dict[str, list[bytes]] = {}
    for (name, _), picture in zip(charts, drawn([chart for _, chart in charts], _png), strict=True):
        pictures.setdefault(name, []).append(picture)
    paper = _Paper(pictures)
    paper.describe(report)
    for i, part in enumerate(parts):
        # A heading goes on the same sheet as what it heads.
        paper.turn(_needs_landscape(next((each for each in parts[i:] if not isinstance(each, Title)), part)))
        paper.add(part)
    paper.document.save(saved := io.BytesIO())
    repack(zipfile.ZipFile(saved), file, {})


def _fitted(part: Part) -> Part:
    """A table that is too long is cut short. One that is too wide is transposed, if it then fits."""
    if not (isinstance(part, Exhibit) and isinstance(table := part.block, Table)):
        return part
    if len(table.rows) > MOST_ROWS:
        rest = f"These are the first {MOST_ROWS} of {len(table.rows):,} rows; the workbook has them all."
        return replace(
            part, block=replace(table, rows=table.rows[:MOST_ROWS], note=formats.sentences(table.note, rest))
        )
    if _needs_landscape(part) and len(table.rows) < len(table.columns) and not table.groups:
        turned = replace(part, block=transposed(table))
        return part if _needs_landscape(turned) else turned
    return part


def _needs_landscape(part: Part) -> bool:
    table = part.block if isinstance(part, Exhibit) else None
    return isinstance(table, Table) and float(widths(table)[0].sum()) > 1.05 * Length(WIDTH).twips


def _png(position: int, svg: str) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(svg, ppi=72 * DOTS_PER_PIXEL)


class _Paper:
    def __init__(self, pictures: dict[str, list[bytes]]) -> None:
        self.document: Any = docx.Document()
        self.pictures, self.landscape = pictures, False
        self._set_styles()
        self._set_page(self.document.sections[0], landscape=False)
        footer = self.document.sections[0].footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        footer._p.append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))

    def _set_styles(self) -> None:
        styles = self.document.styles
        for name, (font, size, bold, before, after) in STYLES.items():
            style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            for stock in style.element.xpath("w:rPr | w:pPr/w:pBdr"):  # the template's colours, rules and theme fonts
                stock.getparent().remove(stock)
            style.font.name, style.font.size, style.font.bold = font, Pt(size), bold
            style.font.color.rgb = RGBColor(0, 0, 0)
            layout = style.paragraph_format
            layout.space_before, layout.space_after = Pt(before), Pt(after)
            layout.line_spacing, layout.widow_control = 1.15 if name == "Normal" else 1, True
        layout = styles["Reference"].paragraph_format
        layout.left_indent, layout.first_line_indent = Cm(0.8), Cm(-0.8)

    def _set_page(self, section: Any, landscape: bool) -> None:
        section.orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
        section.page_width, section.page_height = PAGE[::-1] if landscape else PAGE
        section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = MARGIN

    def turn(self, landscape: bool) -> None:
        if landscape != self.landscape:
            self._set_page(self.document.add_section(), landscape)
            self.landscape = landscape

    def _paragraph(self, text: str, style: str = "Normal", lead: str = "") -> Any:
        """`lead` comes first, in bold."""
        paragraph = self.document.add_paragraph(style=style)
        if lead:
            paragraph.add_run(writable(lead) + " " * bool(text)).bold = True
        paragraph.add_run(writable(text))
        return paragraph

    def describe(self, report: Report) -> None:
        self._paragraph(report.title, "Title")
        self._paragraph(byline(report), "Subtitle")
        about = self.document.core_properties
        about.title = writable(report.title)[:255]
        about.author = writable(", ".join(report.study.get("authors", [])))[:255]
        about.comments, about.created, about.modified = "", datetime(2000, 1, 1), datetime(2000, 1, 1)

    def add(self, part: Part) -> None:
        match part:
            case Title():
                self._paragraph(part.text, f"Heading {part.level}").paragraph_format.page_break_before = part.new_page
            case Cited():
                self._paragraph(part.text).add_run(",".join(map(str, part.references))).font.superscript = True
            case Reference():
                self._paragraph(f"{part.number}.\t{part.text}", "Reference")
            case Text(style="prose"):
                self._prose(lxml.html.fragment_fromstring(writable(part.text), create_parent="div"))
            case Text():
                self._paragraph(part.text, "Note" if part.style == "note" else "Normal")
            case Facts():
                facts = "; ".join(
                    f"{value} {meaning}" if value.replace(",", "").isdigit() else f"{meaning} {value}"
                    for value, meaning in part.items
                )
                self._paragraph(formats.ended(facts), lead="At a glance.")
            case Findings(style="cautions"):  # under a heading, all that follows would seem a caution too
                self._paragraph(" ".join(item.text for item in part.items), lead=part.title and f"{part.title}.")
            case Findings():
                if part.title:
                    self._paragraph(part.title, "Heading 3")
                for item in part.items:
                    self._paragraph(item.text)
            case Exhibit(block=Figure() as figure):
                for picture in self.pictures[part.name]:
                    self._picture(picture, part.caption)
                caption = self._paragraph(formats.sentences(part.caption, figure.guide), "Caption", f"{part.name}.")
                caption.paragraph_format.keep_together, caption.paragraph_format.space_after = True, Pt(14)
            case Exhibit(block=Table() as table):
                self._table(table, part.name, part.caption)

    def _picture(self, content: bytes, description: str) -> None:
        paragraph = self.document.add_paragraph()
        paragraph.alignment, paragraph.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
        paragraph.paragraph_format.space_before, paragraph.paragraph_format.space_after = Pt(10), 0
        picture = paragraph.add_run().add_picture(io.BytesIO(content))
        shrink = min(WIDTH / picture.width, TALLEST / picture.height, 1)
        picture.width, picture.height = int(picture.width * shrink), int(picture.height * shrink)
        picture._inline.attrib.update({"distL": "0", "distR": "0"})  # LibreOffice would push it into the margin
        picture._inline.docPr.set("descr", writable(description))

    def _table(self, table: Table, name: str = "", caption: str = "") -> None:
        if name:
            self._paragraph(caption, "Caption", f"{name}.").paragraph_format.keep_with_next = True
        note = self._paragraph(table.note, "Note")
        note.paragraph_format.keep_together = True
        note._p.addprevious(parse_xml(table_xml(table, Length(PAGE[self.landscape] - 2 * MARGIN).twips)))

    def _prose(self, element: Any, style: str = "Normal") -> None:
        """The author's Markdown, from its cleaned HTML."""
        for child in element:
            if child.tag in ("ul", "ol", "blockquote", "div"):
                self._prose(child, {"ul": "List Bullet", "ol": "List Number"}.get(child.tag, style))
            elif child.tag == "table":
                head, *body = [[cell.text_content() for cell in row] for row in child.iter("tr")] or [[]]
                if head and body:
                    self._table(Table(head, [(row + [""] * len(head))[: len(head)] for row in body]))
            else:
                heading = child.tag in ("h1", "h2", "h3", "h4", "h5", "h6")
                self._marked_up(child, "Heading 3" if heading else style)

    def _marked_up(self, element: Any, style: str) -> None:
        if element.text_content().strip():
            paragraph = self.document.add_paragraph(style=style)
            for text in element.xpath(".//text()"):
                parent = text.getparent().getparent() if text.is_tail else text.getparent()
                tags = {each.tag for each in (parent, *parent.iterancestors())}
                run = paragraph.add_run(text if "pre" in tags else text.replace("\n", " "))
                run.bold, run.italic = bool(tags & {"strong", "b"}) or None, bool(tags & {"em", "i"}) or None
                run.font.superscript = "sup" in tags or None
        for image in element.iter("img"):
            kind, _, encoded = image.get("src", "").partition(";base64,")
            # A picture that Word cannot show leaves its description.
            with suppress(ValueError, InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError):
                if "svg" not in kind:
                    self._picture(base64.b64decode(encoded), image.get("alt", ""))
            self._paragraph(image.get("alt", ""), "Caption")
