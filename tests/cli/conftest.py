import forked_runs
import pytest


@pytest.fixture
def launch(tmp_path):
    """Start the program as a process. Its output goes to `process.log`."""
    started = []

    def start(words, *prepare):
        log = tmp_path / f"output{len(started)}.txt"
        started.append(forked_runs.start(words, log, *prepare))
        started[-1].log = log
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.join()
