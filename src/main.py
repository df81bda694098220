"""The entry script: `python src/main.py --config=ALG --env-config=ENV with key=value`."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path


def load_own_folder_as_mact() -> None:
    folder = Path(__file__).resolve().parent
    # Left on the path, `utils`, `config` and the rest would shadow other packages' modules.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder]
    if "mact" not in sys.modules:
        spec = spec_from_file_location("mact", folder / "__init__.py")
        assert spec and spec.loader
        sys.modules["mact"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["mact"])


load_own_folder_as_mact()  # outside the guard, so that spawned workers run it too

if __name__ == "__main__":
    sys.exit(import_module("mact.cli").main())
