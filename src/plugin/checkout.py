"""Adding MACT to an EPyMARL checkout, and taking it out again."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ..config.data_checks import OFFLINE_KEYS
from ..config.layers import find_file
from ..config.task_rules import RULE_KEYS
from ..envs.sc2sim import RULES_VERSION
from ..utils.errors import UsageError
from ..utils.files import write_whole, writing

REGISTRIES = ("learners", "controllers", "envs", "modules/agents")
# The other world-model configs have settings per map or team size, which EPyMARL cannot apply.
ALGORITHMS = (
    "mact",
    "mact_paper_small",
    "marie_small",
    "mamba",
    "mamba_small",
    "matwm_small",
    "mbvd",
)
BLOCK = """
# >>> Added by `mact plug`, and removed by `mact plug --remove`.
import mact.plugin

mact.plugin.register("{kind}", REGISTRY, simulator_version={version})
# <<< mact plug
"""
ANY_BLOCK = re.compile(rb"\r?\n# >>> Added by `mact plug`.*?# <<< mact plug(\r?\n)?", re.DOTALL)
HEADER = "# Written by `mact plug`, which leaves it alone once you edit it. {}\n"


class Change(NamedTuple):
    path: Path
    content: bytes | None  # None deletes the file


def plug(root: Path, remove: bool) -> Iterator[str]:
    """Works out every change before it makes any. Yields a line for each file of note."""
    _require_epymarl(root)
    changes = [_registry(root, kind, remove) for kind in REGISTRIES]
    for path, text in _config_files(root / "src" / "config").items():
        if not os.path.lexists(path) or _is_as_written(path):
            changes.append(Change(path, None if remove else _signed(text)))
        else:
            yield f"Kept your own {path}"
    changes = [change for change in changes if change.content != _content(change.path)]
    for path, _ in changes:
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise UsageError(f"Cannot write {path}. Nothing was changed.")
    for path, content in changes:
        verb = "Removed" if content is None else "Edited" if path.exists() else "Added"
        with writing(path):
            _replace(path, content)
        yield f"{verb} {path}"
    if not changes:
        yield "Nothing to change."


def _require_epymarl(root: Path) -> None:
    signs = {f"src/{kind}/__init__.py": rb"REGISTRY = \{\}" for kind in REGISTRIES}
    signs |= {
        "src/main.py": rb"--env-config",
        "src/config/default.yaml": rb"common_reward",  # the original pymarl's has none
        "src/config/algs/qmix.yaml": b"",
        "src/config/envs/gymma.yaml": b"",
    }
    for name, sign in signs.items():
        content = _content(root / name)
        if content is None or not re.search(sign, content):
            problem = "is missing" if content is None else "is not like EPyMARL's"
            raise UsageError(f"{root} is not an EPyMARL checkout: its {name} {problem}.")


def _registry(root: Path, kind: str, remove: bool) -> Change:
    path = root / "src" / kind / "__init__.py"
    old = path.read_bytes()
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    block = BLOCK.format(kind=kind, version=RULES_VERSION).encode().replace(b"\n", newline)
    found = ANY_BLOCK.search(old)
    before, after = (old[: found.start()], old[found.end() :]) if found else (old, b"")
    if remove:  # lines that were added after ours must not join a last line that has no end
        block = newline if after and not before.endswith(b"\n") else b""
    return Change(path, before + block + after)


def _config_files(folder: Path) -> dict[Path, str]:
    files = {folder / "algs" / f"{name}.yaml": _algorithm_file(name) for name in ALGORITHMS}
    simulator = find_file("envs", "sc2sim").read_text(encoding="utf-8")
    simulator = re.sub(r"(?m)^test_batch_size:.*\n", "", simulator)
    simulator += f"simulator_version: {RULES_VERSION}  # a record of the rules, not a setting\n"
    return files | {folder / "envs" / "sc2sim.yaml": simulator}


def _algorithm_file(name: str) -> str:
    """With the lines of every file that it extends, since EPyMARL knows no `extends`."""
    lines = _lines_by_key(name)
    for key in ("buffer_size", "batch_size"):
        if key in lines:
            lines[key] = lines[key].replace(": null", ": 1")
    # Units and logged episodes are our host's work, and these files have no rules left.
    ours_alone = ("extends", "calibrate_units", *OFFLINE_KEYS, *RULE_KEYS)
    return "".join(line for key, line in lines.items() if key not in ours_alone)


def _lines_by_key(name: str) -> dict[str, str]:
    text = find_file("algs", name).read_text(encoding="utf-8")
    base = re.search(r"(?m)^extends: (\w+)", text)
    own = {line[1]: line[0] for line in re.finditer(r"(?m)^(\w+):.*\n", text)}
    return (_lines_by_key(base[1]) if base else {}) | own


def _signed(text: str) -> bytes:
    # EPyMARL reads its files in the locale's encoding.
    body = text.replace("λ", "lambda").encode("ascii", "replace")
    return HEADER.format(sha256(body).hexdigest()[:12]).encode() + body


def _is_as_written(path: Path) -> bool:
    content = (_content(path) or b"").replace(b"\r\n", b"\n")
    return content == _signed(content.partition(b"\n")[2].decode(errors="replace"))


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def _replace(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink()
        return
    target = path.resolve()  # a link stays a link
    mode = target.stat().st_mode if target.exists() else None
    write_whole(target, content)
    if mode:
        target.chmod(mode)
