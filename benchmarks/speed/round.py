"""What a round of `mact` costs: beside an earlier release, with two threads, and by width.

python -m benchmarks.speed.round RELEASE_CHECKOUT

Each variant is a process of its own, and they take turns at a sixth of a round, so that a busy
moment costs all alike. Both releases read the earlier one's mact.yaml. It needs two idle cores.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from ..training_runs import RESULTS, describe_machine, save

WORKER = Path(__file__).with_name("round_worker.py")
TURNS = 9
# What the command line asks of the allocator, in a form that any release obeys.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


def take_turns(**variants: tuple[list[str], dict[str, str]]) -> dict[str, float]:
    """The first one's seconds a round, and each other's median ratio to it."""
    seconds: dict[str, list[float]] = {name: [] for name in variants}
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(
                subprocess.Popen(
                    [sys.executable, WORKER, *words],
                    env=os.environ | ALLOCATOR | {"OMP_NUM_THREADS": "1"} | env,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for name, (words, env) in variants.items()
        }
        for _ in range(1 + TURNS):
            for name, worker in workers.items():
                print(file=worker.stdin, flush=True)
                seconds[name].append(float(worker.stdout.readline()))
    (first, base), *others = ((name, times[1:]) for name, times in seconds.items())
    ratios = {f"{n} ratio": median(map(float.__truediv__, times, base)) for n, times in others}
    return {k: round(v, 2) for k, v in ({f"{first} seconds": median(base)} | ratios).items()}


def on_a_map(release: Path, importable: str, *words: str) -> dict[str, float]:
    task = ["sc2sim", *words]
    equal = [str(release / "src" / "config" / "algs" / "mact.yaml"), *task]
    return take_turns(
        release=(equal, {"PYTHONPATH": importable}),
        equal_settings=(equal, {}),
        recipe=(["mact", *task], {}),
        recipe_on_two_threads=(["mact", *task], {"OMP_NUM_THREADS": "2"}),
    )


def by_width() -> dict[str, float]:
    task = ["mact", "pettingzoo", f"env_args.key={WORKER}:Drift"]
    return take_turns(**{f"{n} columns": ([*task, f"env_args.width={n}"], {}) for n in (100, 1000)})


if __name__ == "__main__":
    release = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as folder:
        Path(folder, "mact").symlink_to(release / "src")
        results = {
            "3m": on_a_map(release, folder, "env_args.map_name=3m"),
            "2s3z flat": on_a_map(
                release, folder, "env_args.map_name=2s3z", "use_entity_layout=False"
            ),
            "width": by_width(),
        }
    print(*results.items(), sep="\n")
    save(results | describe_machine(), RESULTS / "round.json")
