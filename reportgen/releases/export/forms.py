"""A release in the forms that people send. Each is drawn afresh from the results: no page of the release is reused."""

from __future__ import annotations

import re
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import BinaryIO

from reportgen.errors import InputError
from reportgen.releases.outputs import HTML_MARK, check_output, mark_zip, replacing
from reportgen.releases.store.archive import read_results
from reportgen.releases.store.contents import write_files, write_manifest, write_results
from reportgen.releases.store.listing import listing, site_releases
from reportgen.releases.store.swap import entries
from reportgen.results.gated import Results


def export_release(release: Path, out: Path) -> str:
    """Returns what to tell the user."""
    write = FORMATS.get(out.suffix.lower())
    if write is None:
        if re.fullmatch(r"\.[A-Za-z]{2,7}", out.suffix) and not out.is_dir():
            raise InputError(
                f"--out {out}: reportgen does not export {out.suffix}. Give a .html, .docx, .xlsx or .zip file, or a "
                "folder for figures. For a PDF of the report, print it from a browser."
            )
        from reportgen.releases.export.figures import write_figures

        return f"Wrote {write_figures(read_results(release), out):,} figures to {out}, each as SVG and PDF."
    check_output(out)
    results = read_results(release)
    with replacing(out) as file:
        write(results, file)
    return f"Wrote {out} ({max(out.stat().st_size / 1e6, 0.1):.1f} MB)."


def _html(results: Results, file: BinaryIO) -> None:
    from reportgen.releases.export.single import single_file
    from reportgen.site.pages import render

    file.write(single_file(render(results), results.tables) + HTML_MARK)


def _xlsx(results: Results, file: BinaryIO) -> None:
    from reportgen.releases.export.workbook import write_workbook

    write_workbook(results, file)
    mark_zip(file)


def _docx(results: Results, file: BinaryIO) -> None:
    from reportgen.releases.export.word import write_paper

    write_paper(results, file)
    mark_zip(file)


def _zip(results: Results, file: BinaryIO) -> None:
    """Laid out as a site with one release, so that every link works once it is unpacked."""
    from reportgen.site.pages import render

    with tempfile.TemporaryDirectory() as temporary, zipfile.ZipFile(file, "w") as archive:
        site = Path(temporary)
        folder = site / results.about.name / results.about.release
        write_manifest(results, write_results(results, folder) | write_files(render(results), folder), folder)
        write_files(listing(site_releases(site)).items(), site)
        for path in entries(site):
            entry = zipfile.ZipInfo(path)  # with no date, so that the bytes are always the same
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            entry.file_size = (site / path).stat().st_size
            with (site / path).open("rb") as source, archive.open(entry, "w") as packed:
                shutil.copyfileobj(source, packed)
    mark_zip(file)


FORMATS = {".html": _html, ".htm": _html, ".docx": _docx, ".xlsx": _xlsx, ".zip": _zip}
