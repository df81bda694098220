"""From run folders to everything that `compare` writes."""

from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import NamedTuple

from ..utils.errors import UsageError
from ..utils.files import write_whole
from ..utils.logging import HELD_OUT, OFFLINE
from . import documents
from .annotations import Comparison, annotated, read_line
from .documents import Section, Table
from .figure_files import font_notice, save_figures
from .grouping import group_runs, short_task_name
from .packs import PACK_NAME, packed, write_pack
from .runs import Remark, Run, load_runs, run_readers
from .tables import CSV_COLUMNS, Standings, published_table

MOST_REASONS_IN_AN_ERROR = 10
MOST_TASKS_IN_A_TITLE = 3
CURVES_CAPTION = "A line is the median over seeds, and its band lies between the quartiles."


class Options(NamedTuple):
    """The flags of `compare`."""

    metric: str | None = None
    at: int | None = None
    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    rename: Sequence[Sequence[str]] = ()  # pairs of old and new
    line: Sequence[str] = ()
    paper: bool = False
    pack: bool = False


class Report(NamedTuple):
    sections: list[Section]
    remarks: Table
    notices: list[str]


def write_report(roots: list[Path], out: Path, options: Options) -> Report:
    lines = list(map(read_line, options.line))
    runs, remarks = load_runs(roots, options.metric, options.at, options.only, options.skip)
    if not runs:
        raise _no_runs(roots, remarks)
    suites, duplicates = group_runs(runs)
    comparisons = annotated(suites, options.rename, lines)
    left_out = {remark.folder for remark in duplicates}
    counted = [run for run in runs if run.folder not in left_out]
    remarks += duplicates
    notices = [_tally(len(counted), remarks), *font_notice(comparisons)]
    if n_untimed := sum(not run.is_timed for run in counted):
        notices.append(
            f"Not in the wall-clock figures: {n_untimed:,}. "
            "A run is missing from them if its points have no times, as pymarl's do not."
        )

    sections = []
    rows: list[list[object]] = []
    for comparison, pictures in zip(comparisons, save_figures(comparisons, out), strict=True):
        suite, standings = comparison.suite, Standings(comparison, options.at)
        title = f"{_tasks_named([comparison])} ({suite.title})"
        sections.append(Section(title, standings.tables(), pictures, CURVES_CAPTION))
        versions = {other.rules for other in suites if other.env == suite.env}
        version = f" (simulator_version={suite.rules})" if len(versions) > 1 else ""
        rows += standings.csv_rows(suite.env + version)
    if options.paper:
        sections.append(Section("Published results, on the real game", [published_table()]))
    listed = _listed(remarks)
    with_remarks = [*sections, Section("Remarks", [listed])] if listed.rows else sections
    title = f"Comparison on {_tasks_named(comparisons)}"
    for name, text in {
        "summary.csv": documents.spreadsheet([CSV_COLUMNS, *rows]),
        "summary.md": documents.markdown(with_remarks, notices),
        "summary.tex": documents.latex(sections),
        "report.html": documents.page(title, notices, with_remarks),
    }.items():
        write_whole(out / name, text.encode())
    if options.pack:
        _pack(roots, counted, out / PACK_NAME)
    return Report(sections, listed, notices)


def _tasks_named(comparisons: list[Comparison]) -> str:
    tasks = dict.fromkeys(name for comparison in comparisons for name in comparison.tasks)
    names = list(dict.fromkeys(short_task_name(name.partition(" (")[0]) for name in tasks))
    if len(names) <= MOST_TASKS_IN_A_TITLE:
        return ", ".join(names)
    shown = names[: MOST_TASKS_IN_A_TITLE - 1]
    return f"{', '.join(shown)} and {len(names) - len(shown)} more"


def _tally(n_counted: int, remarks: list[Remark]) -> str:
    tally = f"Runs counted: {n_counted:,}."
    if n_left_out := sum(remark.is_left_out for remark in remarks):
        tally += f" Left out: {n_left_out:,}, each with its reason under Remarks."
    return f"{tally} {_advice_on_short_runs(remarks)}".strip()


def _advice_on_short_runs(remarks: list[Remark]) -> str:
    ends = sorted((remark.counts_at for remark in remarks if remark.counts_at), reverse=True)
    if len(ends) < 2:
        return ""
    # The step that puts most of their training to use, since many stop at their first test.
    n_reached, step = max(enumerate(ends, 1), key=prod)
    return (
        f"{len(ends):,} end early, between steps {ends[-1]:,} and {ends[0]:,}: "
        f"--at {step} would count {n_reached:,} of them."
    )


def _no_runs(roots: list[Path], remarks: list[Remark]) -> UsageError:
    furthest_first = sorted(remarks, key=lambda remark: -remark.counts_at)
    reasons = [f"{r.folder}: {r.text}" for r in furthest_first[:MOST_REASONS_IN_AN_ERROR]]
    if len(remarks) > len(reasons):
        reasons.append(f"And {len(remarks) - len(reasons):,} more.")
    problem = f"There is no run to compare in {', '.join(map(str, roots))}."
    lines = filter(None, [problem, *reasons, _advice_on_short_runs(remarks)])
    return UsageError("\n".join(map(documents.one_line, lines)))


def _listed(remarks: list[Remark]) -> Table:
    remarks = sorted(remarks, key=lambda r: (not r.is_left_out, -r.counts_at, r.folder))
    left_out = {remark.folder for remark in remarks if remark.is_left_out}
    rows = [
        [str(folder), f"{'Left out' if is_left_out else 'Counted'}. {text}"]
        for folder, text, is_left_out, _ in remarks
        if is_left_out or folder not in left_out
    ]
    caption = "Every other run that was found and chosen is in the tables and figures."
    return Table("Runs left out, or counted in part", caption, ["Folder", "Reason"], rows, 2)


def _pack(roots: list[Path], runs: list[Run], path: Path) -> None:
    metrics = {run.folder: run.metric for run in runs}
    records = (read() for folder, read in run_readers(roots) if folder in metrics)
    kept = (
        packed(
            r,
            [
                n
                for n in r.metrics
                if n.startswith(("test_", f"{OFFLINE}test_", HELD_OUT)) or n == metrics[r.folder]
            ],
        )
        for r in records
    )
    write_pack(path, kept)
