"""Whether the token-level layout learns 3m, at the size of `mact`.

python benchmarks/token_layout.py SEED...
"""

import sys

from training_runs import RESULTS, measure_run, save

if __name__ == "__main__":
    for seed in sys.argv[1:]:
        result = measure_run("world_model=token_transformer", "t_max=10000", f"seed={seed}")
        result["curves"] = {k: v for k, v in result["curves"].items() if k.startswith("test_")}
        save(result, RESULTS / "token_layout" / f"seed{seed}.json")
