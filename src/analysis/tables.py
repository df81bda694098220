"""A suite's scores at one step per task, and the tables made from them."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from ..experiment.records import HELD_OUT_ERROR, WIN_RATE, logs_behind
from . import statistics
from .annotations import Comparison
from .documents import Table
from .grouping import Task, differences_between_tasks
from .statistics import FEWEST_SEEDS, Estimate

CSV_COLUMNS = ("algorithm", "env", "map", "metric", "step", "seeds", "median", "mean", "std")
METRIC_NAMES = {
    WIN_RATE: "Test win rate (%)",
    "test_return_mean": "Test return",
    HELD_OUT_ERROR: "Held-out error (lower is better)",
}
AGGREGATES = {
    "Mean": statistics.mean,
    "Median": statistics.median,
    "Interquartile mean": statistics.interquartile_mean,
}
AMPLE_SEEDS = 5
MOST_METHODS_IN_ALL_PAIRS = 8


class Reading(NamedTuple):
    step: int
    scores: dict[str, np.ndarray]  # of each method that has any there, by seed


def _readings(task: Task, step: int | None) -> list[Reading]:
    """First at `step`, or where the shortest run ends. Runs with logs cut no others short.

    A method has no score before its logged steps are paid for, nor after its end. One that has
    none at the first step is read where it ends, beside whichever others reach that step.
    """
    spans = {
        method: (max(run.earliest for run in runs), min(int(run.steps[-1]) for run in runs))
        for method, runs in task.items()
    }
    readings: list[Reading] = []
    for method in sorted(task, key=lambda method: (spans[method][0] > 0, spans[method][1])):
        if not any(method in reading.scores for reading in readings):
            at = spans[method][1] if step is None else step
            present = [name for name, (first, last) in spans.items() if first <= at <= last]
            scores = {name: np.array([run.at(at) for run in task[name]]) for name in present}
            readings.append(Reading(at, scores))
    return readings


class Standings:
    """Methods are compared only at equal steps. `scores` are those of each task's first reading."""

    def __init__(self, comparison: Comparison, step: int | None) -> None:
        self.suite, self.tasks, self.methods, self.lines = comparison
        firsts = (seeds[0] for task in self.tasks.values() for seeds in task.values())
        self.noun = "map" if all("map_name" in run.config["env_args"] for run in firsts) else "task"
        # Returns are in each task's own units. Win rates are the only scores that share a scale.
        self.can_average = self.suite.score == WIN_RATE or len(self.tasks) == 1
        self.sign = -1 if self.suite.metric == HELD_OUT_ERROR else 1  # of an improvement
        self.readings = {name: _readings(task, step) for name, task in self.tasks.items()}
        self.scores: dict[str, dict[str, np.ndarray]] = {method: {} for method in self.methods}
        self.cut_short = False
        for name, task in self.tasks.items():
            common_step, scores = self.readings[name][0]
            ends = [int(run.steps[-1]) for method in scores for run in task[method]]
            self.cut_short |= step is None and max(ends) > 1.1 * common_step
            for method, seeds in scores.items():
                self.scores[method][name] = seeds

    def csv_rows(self, env: str) -> Iterator[list[object]]:
        for method, (name, readings) in product(self.methods, self.readings.items()):
            for step, scores in readings:
                if (seeds := scores.get(method)) is not None:
                    figures = (np.median(seeds), seeds.mean(), *_deviation(seeds))
                    median, mean, *std = (float(f"{figure:.10g}") for figure in figures)
                    place = [method, env, name, self.suite.metric, step, len(seeds)]
                    yield [*place, median, mean, std[0] if std else None]

    def tables(self) -> list[Table]:
        across = [self._across_tasks()] if self.can_average else []
        return [table for table in (self._per_task(), *across, self._head_to_head()) if table.rows]

    def _per_task(self) -> Table:
        references = list(dict.fromkeys(name for lines in self.lines.values() for name in lines))
        rows = []
        for task, readings in self.readings.items():
            lines = {name: self._number(value) for name, value in self.lines[task].items()}
            levels = [lines.get(name, "") for name in references]
            for step, scores in readings:
                cells = [self._cell(scores.get(method)) for method in self.methods]
                rows.append([task, f"{step:,}", *cells, *levels])
        if len(self.tasks) > 1 and self.can_average:
            medians = [list(map(np.median, tasks.values())) for tasks in self.scores.values()]
            for title, average in (("Mean", np.mean), ("Median", np.median)):
                cells = [
                    self._number(average(m)) if len(m) == len(self.tasks) else "" for m in medians
                ]
                row = [f"{title} of medians", "", *cells, *[""] * len(references)]
                rows += [row] if any(cells) else []
        header = [self.noun.title(), self.suite.unit.title(), *self.methods, *references]
        title = METRIC_NAMES.get(self.suite.score, self.suite.metric)
        return Table(title, " ".join(self._about_scores()), header, rows)

    def _about_scores(self) -> Iterator[str]:
        yield "Median (standard deviation) over n seeds."
        if self.cut_short:
            yield f"Some runs go on for longer: each {self.noun} is read where its shortest ends."
        if not self.can_average:
            yield f"Each {self.noun} has its own scale, so these are not averaged."
        counted = ", which count among its steps" * (self.suite.unit == "steps")
        for method in self.methods:
            runs = (run for task in self.tasks.values() for run in task.get(method, ()))
            if logged := sorted({sum(logs_behind(run.config).values()) for run in runs} - {0}):
                sizes = " or ".join(map("{:,}".format, logged))
                yield f"{method} was given {sizes} logged steps{counted}."
            if keys := differences_between_tasks(self.tasks, method):
                yield f"From {self.noun} to {self.noun}, {method} differs in {', '.join(keys)}."

    def _across_tasks(self) -> Table:
        """Over the tasks of the method that has most, for the methods that have them all."""
        usual_first = Counter(tuple(tasks) for tasks in self.scores.values()).most_common()
        names, _ = max(usual_first, key=lambda counted: len(counted[0]))
        rows, lacking, noun = [], [], self.noun
        for method, tasks in self.scores.items():
            if tasks.keys() >= set(names):
                scores = [tasks[name] for name in names]
                estimates = (statistics.aggregate(how, scores) for how in AGGREGATES.values())
                rows.append([method, *(_with_interval(e, self._number) for e in estimates)])
            else:
                lacking.append(method)
        caption = (
            f"Mean and median are of the {noun}s' means; the interquartile mean is of all runs."
        )
        if len(names) < len(self.tasks):
            caption += f" The {noun}s are {', '.join(names)}."
        if lacking:
            where = " at the same step" * any(len(each) > 1 for each in self.readings.values())
            caption += f" Left out for lack of a {noun}{where}: {'; '.join(lacking)}."
        title = f"Across {len(names)} {noun}{'s' * (len(names) > 1)}"
        return Table(title, f"{caption} {self._about_intervals()}", ["Method", *AGGREGATES], rows)

    def _head_to_head(self) -> Table:
        caption = (
            f"That a run of the first beats a run of the second, on a {self.noun} that both have."
        )
        pairs = list(combinations(self.methods, 2))
        if len(self.methods) > MOST_METHODS_IN_ALL_PAIRS:
            leader = max(self.methods, key=self._rivals_beaten)
            pairs = [(leader, other) for other in self.methods if other != leader]
            caption += " With so many methods, only the one that beats most others is shown."
        rows = []
        for pair in pairs:
            if shared := list(self._meetings(pair)):
                estimate = statistics.probability_of_improvement(
                    *([self.sign * scores[method] for scores in shared] for method in pair)
                )
                rows.append([*pair, str(len(shared)), _with_interval(estimate, "{:.2f}".format)])
        better = "Higher" if self.sign > 0 else "Lower"
        caption += f" {better} counts as better, and a tie as half. {self._about_intervals()}"
        header = ["First", "Second", f"{self.noun.title()}s", "Probability"]
        return Table("Probability of improvement", caption, header, rows, text_columns=2)

    def _meetings(self, pair: tuple[str, str]) -> Iterator[dict[str, np.ndarray]]:
        """On each task, the first reading that has both."""
        for readings in self.readings.values():
            yield from [scores for _, scores in readings if scores.keys() >= set(pair)][:1]

    def _rivals_beaten(self, method: str) -> int:
        """By mean score, counted on each of its tasks."""
        return sum(
            self.sign * (seeds.mean() - self.scores[rival][task].mean()) > 0
            for task, seeds in self.scores[method].items()
            for rival in self.readings[task][0].scores
        )

    def _about_intervals(self) -> str:
        fewest = min(len(seeds) for tasks in self.scores.values() for seeds in tasks.values())
        text = "Brackets hold 95% stratified bootstrap intervals."
        if fewest < FEWEST_SEEDS:
            return f"{text} They need {FEWEST_SEEDS} seeds on every {self.noun}."
        if fewest < AMPLE_SEEDS:
            return f"{text} With as few as {fewest} seeds, expect them to be too narrow."
        return text

    def _cell(self, seeds: np.ndarray | None) -> str:
        if seeds is None:
            return ""
        spread = "".join(f" ({self._number(std)})" for std in _deviation(seeds))
        return f"{self._number(np.median(seeds))}{spread}, n={len(seeds)}"

    def _number(self, value: Any) -> str:
        if self.suite.score == WIN_RATE:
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
