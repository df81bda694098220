"""Prints how well each world model of a sweep forecasts, beside repeating the last observation.

python -m benchmarks.learning.forecasts SWEEP

It reads what stored_sweep.py has stored of SWEEP.
"""

import sys
from statistics import fmean, median

from mact.analysis.documents import Section, Table, markdown
from mact.experiment.records import Record

from .stored_sweep import stored_seeds

ERROR = "test_obs_error_5"
LAST_TESTS = 4


def forecast_error(run: Record, tests: slice) -> float:
    """The error five steps ahead, as a share of that of repeating the last observation."""
    model, repeat = (run.metrics[name]["values"][tests] for name in (ERROR, f"{ERROR}_repeat"))
    return fmean(model) / fmean(repeat)


def table(sweep: str) -> Table:
    rows = []
    for cell, runs in stored_seeds(sweep).items():
        if ERROR in runs[0].metrics:
            errors = [forecast_error(run, slice(-LAST_TESTS, None)) for run in runs]
            each_seed = ", ".join(f"{error:.2f}" for error in errors)
            rows.append([*cell, each_seed, f"{median(errors):.2f}"])
    if not rows:
        sys.exit(f"No stored run of {sweep} has {ERROR}.")
    header = ["Environment", "Task", "Method", "Each seed", "Median"]
    caption = f"Over the last {LAST_TESTS} tests. Lower is better, and 1 is no use."
    return Table("Forecast error", caption, header, rows, text_columns=3)


if __name__ == "__main__":
    (name,) = sys.argv[1:]
    print(markdown([Section(name, [table(name)])]))
