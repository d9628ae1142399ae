"""The commands that start from a release, and the preview."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from reportgen.commands.studies import Studies, TrustPickle, load_studies

Release = Annotated[Path, typer.Argument(help="A release's folder, or its zip.", show_default=False)]


def serve(
    studies: Studies = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 8000, or any free port.")] = None,
    out: Annotated[Path | None, typer.Option(help="Build into this site. Default: a temporary one.")] = None,
    trust_pickle: TrustPickle = False,
) -> None:
    """Preview on this machine, and rebuild on each change."""
    paths = [Path(study.source) for study in load_studies(studies)]

    from reportgen.commands.serve import preview

    preview(paths, port, out, trust_pickle)


def export(
    release: Release,
    out: Annotated[Path, typer.Option(help="A .html, .docx, .xlsx or .zip file, or a folder for figures.")],
) -> None:
    """Write a release as one page, a Word file, a workbook, a zip, or figures."""
    from reportgen.releases.export.forms import export_release

    typer.echo(export_release(release, out))


def verify(
    release: Release,
    study: Annotated[Path | None, typer.Option(help="Also recompute from this study, and compare.")] = None,
    trust_pickle: TrustPickle = False,
) -> None:
    """Check a release against its checksums."""
    from reportgen.releases.verify import verify_release

    verdict = verify_release(release, study, trust_pickle)
    typer.echo(verdict.text)
    if not verdict.passed:
        raise typer.Exit(1)


def diff(
    old: Release,
    new: Release,
    out: Annotated[Path | None, typer.Option(help="The page to write. Default: changes.html.")] = None,
) -> None:
    """Say what changed between two releases."""
    from reportgen.releases.diff.compare import diff_releases

    typer.echo(diff_releases(old, new, out or Path("changes.html")))


def pool(
    releases: Annotated[list[Path], typer.Argument(help="Each site's release: a folder or a zip.")],
    name: Annotated[str, typer.Option(help="The pooled study's name.")],
    out: Annotated[Path, typer.Option(help="The site's folder.")] = Path("site"),
    release: Annotated[str | None, typer.Option(help="Also keep this build for good, under this name.")] = None,
    estimator: Annotated[
        Literal["paule-mandel", "dersimonian-laird", "pm", "dl"],
        typer.Option(case_sensitive=False, help="How the variance between sites is estimated."),
    ] = "paule-mandel",
) -> None:
    """Combine releases from several sites into one study."""
    from reportgen.errors import printable
    from reportgen.releases.pool.study import pool_releases
    from reportgen.releases.store.publish import check_target, publish
    from reportgen.releases.store.swap import recover

    recover(out)
    check_target(out, name, release)
    results = pool_releases(releases, name, {"pm": "paule-mandel", "dl": "dersimonian-laird"}.get(estimator, estimator))
    page = publish(results, out, release)
    warnings = [f"Warning: {notice}" for notice in results.about.notices]
    typer.echo(printable([*results.private_notices, *warnings, f"Pooled {len(releases)} sites. Open {page}"]))
