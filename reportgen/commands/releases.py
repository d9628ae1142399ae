"""The commands that start from a release, and the preview."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

Release = Annotated[Path, typer.Argument(help="A release's folder, or its zip.", show_default=False)]
TrustPickle = Annotated[bool, typer.Option("--trust-pickle", help="Load pickled models, which can run any code.")]


def serve(
    studies: Annotated[list[Path] | None, typer.Argument(help="Study files or folders.", show_default=False)] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 8000, or any free port.")] = None,
    out: Annotated[Path | None, typer.Option(help="Build into this site. Default: a temporary one.")] = None,
    trust_pickle: TrustPickle = False,
) -> None:
    """Preview on this machine, and rebuild on each change."""
    from reportgen.releases.preview import preview

    preview(studies or [], port, out, trust_pickle)


def export(
    release: Release,
    out: Annotated[Path, typer.Option(help="A .html, .zip or .xlsx file, or a folder for figures.")],
) -> None:
    """Write a release as one page, a zip, a workbook, or figures."""
    from reportgen.releases.export import export_release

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
    from reportgen.releases.diff import diff_releases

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
    from reportgen.releases.pool import pool_releases
    from reportgen.releases.store import check_target, publish

    check_target(out, name, release)
    results = pool_releases(releases, name, {"pm": "paule-mandel", "dl": "dersimonian-laird"}.get(estimator, estimator))
    for notice in results.about.notices:
        typer.echo(notice, err=True)
    typer.echo(f"Pooled {len(releases)} sites. Open {publish(results, out, release)}")
