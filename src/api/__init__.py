"""The Python API, which `mact` itself offers. The command line calls the same functions."""

from .imagined_env import ImaginedEnv
from .plain_arrays import write_episodes
from .recorder import Recorder
from .run import Run, load
from .team import Team
from .training import train

__all__ = ["ImaginedEnv", "Recorder", "Run", "Team", "load", "train", "write_episodes"]
