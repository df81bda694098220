"""A suite's scores at one step per map, and the tables made from them."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ..experiment.records import WIN_RATE
from . import statistics
from .documents import Table
from .grouping import Suite, Tasks, method_names
from .statistics import FEWEST_SEEDS, Estimate

CSV_COLUMNS = ("algorithm", "env", "map", "metric", "step", "seeds", "median", "mean", "std")
METRIC_NAMES = {WIN_RATE: "Test win rate (%)", "test_return_mean": "Test return"}
AGGREGATES = {
    "Mean": statistics.mean,
    "Median": statistics.median,
    "Interquartile mean": statistics.interquartile_mean,
}
AMPLE_SEEDS = 5
MOST_METHODS_IN_ALL_PAIRS = 8


class Standings:
    """All methods on a map are read at one step: `step`, or the last that all of them reach."""

    def __init__(self, suite: Suite, tasks: Tasks, step: int | None) -> None:
        self.suite, self.methods = suite, method_names(tasks)
        self.steps: dict[str, int] = {}
        self.scores: dict[str, dict[str, np.ndarray]] = {method: {} for method in self.methods}
        self.cut_short = False
        for name, task in tasks.items():
            ends = [int(run.steps[-1]) for runs in task.values() for run in runs]
            self.steps[name] = min(ends) if step is None else step
            self.cut_short |= step is None and max(ends) > 1.1 * min(ends)
            for method, runs in task.items():
                self.scores[method][name] = np.array([run.at(self.steps[name]) for run in runs])

    def csv_rows(self, env: str) -> Iterator[list[object]]:
        for method, maps in self.scores.items():
            for name, seeds in maps.items():
                figures = (np.median(seeds), seeds.mean(), *_deviation(seeds))
                median, mean, *std = (float(f"{figure:.10g}") for figure in figures)
                place = [method, env, name, self.suite.metric, self.steps[name], len(seeds)]
                yield [*place, median, mean, std[0] if std else None]

    def tables(self) -> list[Table]:
        tables = [self._per_map(), self._across_maps(), self._head_to_head()]
        return [table for table in tables if table.rows]

    def _per_map(self) -> Table:
        rows = [
            [name, f"{step:,}", *(self._cell(maps.get(name)) for maps in self.scores.values())]
            for name, step in self.steps.items()
        ]
        if len(rows) > 1:
            medians = [list(map(np.median, maps.values())) for maps in self.scores.values()]
            for title, over_maps in (("Mean", np.mean), ("Median", np.median)):
                cells = [self._number(over_maps(m)) * (len(m) == len(self.steps)) for m in medians]
                rows += [[f"{title} of medians", "", *cells]] if any(cells) else []
        caption = "Median (standard deviation) over n seeds."
        if self.cut_short:
            caption += " Some runs go on for longer: each map is read where its shortest ends."
        title = METRIC_NAMES.get(self.suite.metric, self.suite.metric)
        return Table(title, caption, ["Map", "Steps", *self.methods], rows)

    def _across_maps(self) -> Table:
        """Over the maps of the method that has most, for the methods that have them all."""
        usual_first = Counter(tuple(maps) for maps in self.scores.values()).most_common()
        names, _ = max(usual_first, key=lambda counted: len(counted[0]))
        rows, lacking = [], []
        for method, maps in self.scores.items():
            if maps.keys() >= set(names):
                scores = [maps[name] for name in names]
                estimates = (statistics.aggregate(how, scores) for how in AGGREGATES.values())
                rows.append([method, *(_with_interval(e, self._number) for e in estimates)])
            else:
                lacking.append(method)
        caption = "Mean and median are of the maps' means; the interquartile mean is of all runs."
        if self.suite.metric != WIN_RATE and len(names) > 1:
            caption += " Scores are not rescaled, so a map with large ones weighs more."
        if len(names) < len(self.steps):
            caption += f" The maps are {', '.join(names)}."
        if lacking:
            caption += f" Left out for lack of a map: {'; '.join(lacking)}."
        title = f"Across {len(names)} map{'s' * (len(names) > 1)}"
        return Table(title, f"{caption} {self._about_intervals()}", ["Method", *AGGREGATES], rows)

    def _head_to_head(self) -> Table:
        caption = "That a run of the first beats a run of the second, on a map that both have."
        pairs = list(combinations(self.methods, 2))
        if len(self.methods) > MOST_METHODS_IN_ALL_PAIRS:
            means = {m: statistics.mean(list(maps.values())) for m, maps in self.scores.items()}
            leader = max(means, key=lambda method: float(means[method]))
            pairs = [(leader, other) for other in self.methods if other != leader]
            caption += " With so many methods, only the one with the highest mean is shown."
        rows = []
        for pair in pairs:
            first, second = map(self.scores.__getitem__, pair)
            if shared := [name for name in first if name in second]:
                estimate = statistics.probability_of_improvement(
                    [first[name] for name in shared], [second[name] for name in shared]
                )
                rows.append([*pair, str(len(shared)), _with_interval(estimate, "{:.2f}".format)])
        caption += f" Higher counts as better, and a tie as half. {self._about_intervals()}"
        header = ["First", "Second", "Maps", "Probability"]
        return Table("Probability of improvement", caption, header, rows, text_columns=2)

    def _about_intervals(self) -> str:
        fewest = min(len(seeds) for maps in self.scores.values() for seeds in maps.values())
        text = "Brackets hold 95% stratified bootstrap intervals."
        if fewest < FEWEST_SEEDS:
            return f"{text} They need {FEWEST_SEEDS} seeds on every map."
        if fewest < AMPLE_SEEDS:
            return f"{text} With as few as {fewest} seeds, expect them to be too narrow."
        return text

    def _cell(self, seeds: np.ndarray | None) -> str:
        if seeds is None:
            return ""
        spread = "".join(f" ({self._number(std)})" for std in _deviation(seeds))
        return f"{self._number(np.median(seeds))}{spread}, n={len(seeds)}"

    def _number(self, value: Any) -> str:
        if self.suite.metric == WIN_RATE:
            return f"{100 * value:.1f}"
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.3g}".rstrip(".")


def published_table() -> Table:
    paper = yaml.safe_load(Path(__file__).with_name("published.yaml").read_bytes())
    rows = [
        [name, f"{steps:,}", *(f"{median} ({std})" for median, std in cells)]
        for name, (steps, *cells) in paper["maps"].items()
    ]
    medians = np.array([cells for _, *cells in paper["maps"].values()])[..., 0]
    rows.append(["Mean of medians", "", *(f"{mean:.1f}" for mean in medians.mean(0))])
    caption = (
        "Median (standard deviation), from Table 1 of the MACT paper. These are real-game results, "
        "on build 4.1.2. They are context for a simulator's, not a like-for-like comparison."
    )
    return Table(METRIC_NAMES[WIN_RATE], caption, ["Map", "Steps", *paper["methods"]], rows)


def _deviation(seeds: np.ndarray) -> list[float]:
    """The sample standard deviation, which one seed does not have."""
    return [seeds.std(ddof=1)] if len(seeds) > 1 else []


def _with_interval(estimate: Estimate, number: Any) -> str:
    interval = ", ".join(map(number, estimate.interval)) if estimate.interval else "too few seeds"
    return f"{number(estimate.value)} [{interval}]"
