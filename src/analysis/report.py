"""From run folders to everything that `compare` writes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..experiment.folders import safe_name
from ..utils.errors import UsageError
from ..utils.files import write_whole
from . import documents
from .curves import draw_curves
from .documents import Section, Table
from .grouping import Suite, Tasks, group_runs, method_names
from .runs import Remark, load_runs
from .tables import CSV_COLUMNS, Standings, published_table

MOST_REASONS_IN_AN_ERROR = 10
CURVES_CAPTION = "A line is the median over seeds, and its band lies between the quartiles."


def write_report(
    roots: list[Path], out: Path, metric: str | None, step: int | None, published: bool
) -> list[Section]:
    runs, remarks = load_runs(roots, metric, step)
    if not runs:
        reasons = [f"{folder}: {reason}" for folder, reason in remarks[:MOST_REASONS_IN_AN_ERROR]]
        problem = f"There is no run to compare in {', '.join(map(str, roots))}."
        raise UsageError("\n".join(map(documents.one_line, [problem, *reasons])))
    suites, duplicates = group_runs(runs)
    remarks += duplicates
    remarks += [
        (run.folder, "Counted, but missing from the wall-clock figure: its points have no times.")
        for run in runs
        if not run.is_timed and run.folder not in dict(duplicates)
    ]

    sections = []
    rows: list[list[object]] = []
    figures = FigureFolder(out / "curves")
    for suite, tasks in suites.items():
        standings = Standings(suite, tasks, step)
        pictures = list(figures.draw(suite, tasks))
        sections.append(Section(suite.title, standings.tables(), pictures, CURVES_CAPTION))
        versions = {other.rules for other in suites if other.env == suite.env}
        version = f" (simulator_version={suite.rules})" if len(versions) > 1 else ""
        rows += standings.csv_rows(suite.env + version)
    if published:
        sections.append(Section("Published results, on the real game", [published_table()]))
    with_remarks = [*sections, *_listed(remarks)]
    for name, text in {
        "summary.csv": documents.spreadsheet([CSV_COLUMNS, *rows]),
        "summary.md": documents.markdown(with_remarks),
        "summary.tex": documents.latex(sections),
        "report.html": documents.page("Comparison of runs", with_remarks),
    }.items():
        write_whole(out / name, text.encode())
    return with_remarks


class FigureFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._stems: Counter[str] = Counter()

    def draw(self, suite: Suite, tasks: Tasks) -> Iterator[tuple[str, bytes]]:
        """Saves every figure of a suite, and yields the description and PNG of each map's."""
        methods = method_names(tasks)
        for name, task in tasks.items():
            stem = self._unique(f"{suite.env}_{name}")
            png = self._save(f"{stem}_steps", draw_curves(suite, {name: task}, methods, False))
            yield f"{name}, against environment steps", png
            timed = {m: [r for r in runs if r.is_timed] for m, runs in task.items()}
            if timed := {method: runs for method, runs in timed.items() if runs}:
                png = self._save(f"{stem}_time", draw_curves(suite, {name: timed}, methods, True))
                yield f"{name}, against wall-clock time", png
        if len(tasks) > 1:
            stem = self._unique(f"{suite.env}_all")
            self._save(f"{stem}_steps", draw_curves(suite, tasks, methods, False))

    def _unique(self, name: str) -> str:
        """Two names may become one when made safe, or on a disk that ignores case."""
        stem = safe_name(name)
        self._stems[stem.lower()] += 1
        count = self._stems[stem.lower()]
        return stem if count == 1 else f"{stem}+{count}"

    def _save(self, stem: str, files: dict[str, bytes]) -> bytes:
        for kind, content in files.items():
            write_whole(self.path / f"{stem}.{kind}", content)
        return files["png"]


def _listed(remarks: list[Remark]) -> list[Section]:
    rows = [[str(folder), reason] for folder, reason in sorted(remarks)]
    caption = "Every other run that was found is in the tables and figures."
    table = Table("Runs left out, or counted in part", caption, ["Folder", "Reason"], rows, 2)
    return [Section("Remarks", [table])] if rows else []
