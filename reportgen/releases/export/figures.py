"""Every figure as SVG and PDF, set as journals ask: on white, with the title and legend kept apart as a caption."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd

from reportgen.errors import InputError
from reportgen.releases.export.drawing import drawn
from reportgen.releases.outputs import check_outside_releases
from reportgen.releases.store.contents import Checksums, csv_bytes, write_files
from reportgen.releases.store.swap import writing_to
from reportgen.results.gated import Results
from reportgen.results.report import Report
from reportgen.results.slugs import slugs
from reportgen.site.blocks import Figure
from reportgen.site.pages import pages

CAPTIONS = "captions.csv"
COLUMNS = ["figure", "page", "title", "how_to_read", "svg_sha256", "pdf_sha256"]


def write_figures(results: Results, out: Path) -> int:
    figures = list(_named_figures(Report(results)))
    if not figures:
        raise InputError("This release has no figures. Export its tables to a .xlsx file.")
    with writing_to(out):
        _check_folder(out, [f"{name}.{suffix}" for name, _, _ in figures for suffix in ("svg", "pdf")])
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".reportgen-", dir=out) as temporary:

            def write(position: int, svg: str) -> Checksums:
                import vl_convert

                name = figures[position][0]
                files = {f"{name}.svg": svg.encode(), f"{name}.pdf": vl_convert.svg_to_pdf(svg)}
                return write_files(files.items(), Path(temporary))

            written = drawn([figure.chart for _, _, figure in figures], write)
            captions = [
                [name, page, figure.title, figure.guide, *checksums.values()]
                for (name, page, figure), checksums in zip(figures, written, strict=True)
            ]
            write_files([(CAPTIONS, csv_bytes(pd.DataFrame(captions, columns=COLUMNS)))], Path(temporary))
            for path in [*chain(*written), CAPTIONS]:
                (out / path).parent.mkdir(exist_ok=True)
                Path(temporary, path).replace(out / path)
    return len(figures)


def _named_figures(report: Report) -> Iterator[tuple[str, str, Figure]]:
    """Named by page, table, and where there are several, outcome and model."""
    models, uses = slugs(report.models), Counter[str]()
    for page in pages(report):
        for block, outcome, model in page.blocks():
            if not isinstance(block, Figure):
                continue
            parts = ["overview" if page.path == "index.html" else page.path.removesuffix(".html")]
            parts += slugs([block.name or "figure"]).values()
            parts += [report.outcomes[outcome].slug] if outcome and len(report.outcomes) > 1 else []
            parts += [models[model]] if model and len(models) > 1 else []
            uses[name := ".".join(parts)] += 1  # no slug holds a dot
            yield name if uses[name] == 1 else f"{name}.no{uses[name]}", page.title, block


def _check_folder(out: Path, paths: list[str]) -> None:
    """An earlier export's figures may be replaced, unless someone has edited them since."""
    check_outside_releases(out)
    if os.path.lexists(out) and not out.is_dir():
        raise InputError(f"{out} is a file, and figures need a folder. Choose another --out.")
    captions = (out / CAPTIONS).read_bytes() if (out / CAPTIONS).is_file() else b""
    header = csv_bytes(pd.DataFrame(columns=COLUMNS, dtype="str"))
    known = set(captions.decode(errors="replace").split('"'))

    def as_exported(path: str) -> bool:
        if path == CAPTIONS:
            return captions.startswith(header)
        return hashlib.sha256((out / path).read_bytes()).hexdigest() in known

    for path in [CAPTIONS, *paths]:
        file = out / path
        if os.path.lexists(file) and not (file.is_file() and as_exported(path)):
            raise InputError(
                f"{file} is not as an export left it, so it will not be replaced. Move it, or choose another --out."
            )
