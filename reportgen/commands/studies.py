"""The commands that take a study: example, init, check, build and schema."""

import json
import shutil
import time
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.study.settings import Study

Studies = Annotated[
    list[Path] | None,
    Argument(metavar="[STUDY]...", help="Study files or folders. Default: all under ./studies, else the examples."),
]
TrustPickle = Annotated[bool, Option("--trust-pickle", help="Load pickled models, which can run any code.")]


def _bundled() -> Path:
    return Path(str(files("reportgen_studies")))


def load_studies(given: list[Path] | None) -> "list[Study]":
    from reportgen.pipeline.selection import check_methods
    from reportgen.study.file import load_study

    folder = Path("studies") if Path("studies").is_dir() else _bundled()
    paths = given or sorted([*folder.glob("*.toml"), *folder.glob("*/study.toml")])
    if not paths:
        raise InputError(f"{folder} holds no study. Name a study file, or write one with: reportgen init")
    if not given and Path("study.toml").is_file():
        print(f"Using the studies in {folder}. For the one here, add its name to the command: study.toml")
    named: dict[str, Study] = {}
    for study in map(load_study, paths):
        check_methods(study)
        if (first := named.setdefault(study.name.casefold(), study)) is not study:
            raise InputError(f'{first.source} and {study.source} are both the study "{study.name}". Rename one.')
    return list(named.values())


def build(
    studies: Studies = None,
    out: Annotated[Path, Option(metavar="DIR", help="The site's folder.")] = Path("site"),
    release: Annotated[str | None, Option(metavar="NAME", help="Archive the report under this name.")] = None,
    jobs: Annotated[int | None, Option(metavar="N", min=1, help="Tasks to run at once. Default: all cores.")] = None,
    no_cache: Annotated[bool, Option("--no-cache", help="Recompute everything, and keep nothing.")] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    open_site: Annotated[bool, Option("--open", help="Open the report in a browser.")] = False,
    trust_pickle: TrustPickle = False,
) -> None:
    """Build the report site."""
    start = time.perf_counter()
    chosen = load_studies(studies)

    from reportgen.commands.terminal import Terminal
    from reportgen.pipeline.analysis import analyze_study
    from reportgen.releases.borrowed import borrowed_releases
    from reportgen.releases.store.publish import check_target, publish_all
    from reportgen.releases.store.swap import recover

    recover(out)
    for study in chosen:
        check_target(out, study.name, release)
    with Terminal() as terminal:
        # Every study is computed before any is written, so that bad input in one changes nothing on disk.
        analysed = [
            analyze_study(
                study,
                None,
                None,
                jobs,
                not no_cache,
                scheduler,
                trust_pickle,
                terminal.progress(study.name),
                borrowed_releases(study),
            )
            for study in chosen
        ]
        terminal.progress(str(out))("Writing pages", 0, 0)
        pages = publish_all(analysed, out, release, jobs)
        for results in analysed:
            terminal.report(results)
    page = pages[0] if len(pages) == 1 else out / "index.html"
    print(f"Built in {time.perf_counter() - start:.1f} s. Open {page}")
    if open_site:
        import webbrowser

        webbrowser.open(page.resolve().as_uri())


def check(study: Annotated[Path, Argument(help="A study file or folder.")], trust_pickle: TrustPickle = False) -> None:
    """Read a study and its data, and say what was found. Computes nothing."""
    (chosen,) = load_studies([study])

    from rich.console import Console

    from reportgen.commands.check import print_checkup
    from reportgen.pipeline.analysis import check_study
    from reportgen.releases.borrowed import borrowed_releases

    print_checkup(chosen, check_study(chosen, trust_pickle, borrowed_releases(chosen)), Console())


def example(name: Annotated[str, Argument(help="icu, readmission, gene_drive or breast_cancer.")]) -> None:
    """Copy a bundled study, with its data, into a new folder here."""
    names = sorted(path.parent.name for path in _bundled().glob("*/study.toml"))
    if name not in names:
        raise InputError(f'No bundled study is called "{name}". Choose one of {", ".join(names)}.')
    if Path(name).exists():
        raise InputError(f"{name} already exists. If it is an earlier copy, use that; otherwise move it.")
    Path(name).mkdir()  # copytree would copy the installed folder's permissions, which may be read-only
    for path in (_bundled() / name).iterdir():
        if path.is_file():
            shutil.copyfile(path, Path(name, path.name))
    print(f"Copied the study and its data to {name}. To see its report, run: reportgen build {name}")


def init(
    data: Annotated[Path, Argument(help="The table. With --factorial, also a folder of runs.")],
    outcome: Annotated[list[str], Option(metavar="COLUMN", help="The outcome's column. Repeat for several.")],
    event: Annotated[list[str] | None, Option(metavar="VALUE", help="The value that counts as the event.")] = None,
    factorial: Annotated[bool, Option("--factorial", help="The rows are runs of a simulation.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write. Default: study.toml.")] = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="The follow-up time, for a time to event.")] = None,
    kind: Annotated[str | None, Option("--type", metavar="KIND", help="count, ordinal or classes.")] = None,
    levels: Annotated[str | None, Option(metavar="A,B,...", help="An ordered scale's levels, lowest first.")] = None,
    exposure: Annotated[str | None, Option(metavar="COLUMN", help="The feature that the study asks about.")] = None,
    series: Annotated[str | None, Option(metavar="COLUMN", help="The time, where rows are visits or steps.")] = None,
    dictionary: Annotated[str | None, Option(metavar="FILE", help="A data dictionary, such as REDCap's.")] = None,
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2020.")] = None,
    columns: Annotated[str | None, Option(metavar="A,B,...", help="Names for a file with no header.")] = None,
    header_row: Annotated[int | None, Option(metavar="LINE", help="The line of the column names.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text's encoding, such as cp1252.")] = None,
) -> None:
    """Write a commented study file for a table."""
    from reportgen.commands.init import write_starter

    names = [name.strip() for name in columns.split(",")] if columns else None
    keys = {"columns": names, "header_row": header_row, "sheet": sheet, "decimal": decimal, "encoding": encoding}
    scale = [level.strip() for level in levels.split(",")] if levels else None
    preparing = {"series": series, "dictionary": dictionary, "day_first": day_first}
    path = write_starter(data, outcome, factorial, out, event, print, time, keys | preparing, exposure, kind, scale)
    typed = f'"{path}"' if " " in str(path) else path
    print(f"Wrote {path}. Read it through, then run: reportgen build {typed}")


def schema() -> None:
    """Print the study file's JSON Schema, for editors."""
    from reportgen.pipeline.selection import study_schema

    print(json.dumps(study_schema(), indent=2))
