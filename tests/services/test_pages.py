"""Omniboard and report.html in headless Chromium. The pictures go to screenshots/."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from stored_runs import after, store_run
from support import wait_for

from mact.cli import main
from mact.experiment.mongo.servers import free_port

pytestmark = pytest.mark.services

SCREENSHOTS = Path(__file__).parents[2] / "screenshots"
HOSTILE = "<img src=x onerror=\"document.title='run'\">"
WIDTH = 1280


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": WIDTH, "height": 720})


@pytest.fixture
def results(tmp_path):
    ended = {"heartbeat": after(100), "stop_time": after(100), "host": {"hostname": "laptop"}}
    for name, final in (("mact", 0.875), ("qmix_tuned", 0.5), (HOSTILE, 0.25)):
        for seed in (101, 102, 103):
            values = [0, final / 2 + seed % 3 / 20, final]
            settings = {"name": name, "seed": seed, "map": "2s3z", "entry": ended}
            store_run(tmp_path / "results", values, steps=[0, 50, 100], **settings)
    return tmp_path / "results"


@pytest.fixture
def board(results):
    command = [sys.executable, "-m", "mact", "board", results, f"--port={free_port()}"]
    process = psutil.Popen(command, stdout=subprocess.PIPE, text=True)
    try:
        process.address = next(line for line in process.stdout if "http://" in line).split()[1]
        yield process
    finally:
        if process.poll() is None:
            process.terminate()
        process.wait(60)


def assert_all_end(processes):
    wait_for(lambda: not [p for p in processes if p.is_running() and p.status() != "zombie"])


def test_the_board_shows_what_matters_without_scrolling(board, results, page):
    started = board.children(recursive=True)
    listening = [c.laddr.ip for p in started for c in p.net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"] * 2

    page.goto(board.address)
    for text in ("qmix_tuned", "2s3z", "103", "0.875"):
        box = page.get_by_text(text, exact=True).first.bounding_box()
        assert box["x"] + box["width"] < WIDTH
    page.screenshot(path=SCREENSHOTS / "omniboard.png")
    page.get_by_text("►").first.click()
    page.locator(".js-line").first.wait_for(state="attached")
    page.screenshot(path=SCREENSHOTS / "omniboard_curve.png")
    assert page.get_by_text(HOSTILE, exact=True).first.is_visible()

    store_run(results, [0, 1], name="newcomer")
    wait_for(lambda: "newcomer" in page.request.get(f"{board.address}/api/v1/Runs").text())
    board.send_signal(signal.SIGINT)
    assert board.wait(60) == 130
    assert not [process for process in started if process.is_running()]


def test_a_killed_board_leaves_no_server(board):
    started = board.children(recursive=True)
    assert {"mongod", "node"} <= {process.name() for process in started}
    board.kill()
    assert_all_end(started)


def test_the_report_needs_nothing_but_itself(results, page, tmp_path):
    assert main(["compare", str(results), "--out", str(tmp_path / "out"), "--paper"]) == 0
    alone = (tmp_path / "out" / "report.html").rename(tmp_path / "report.html")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(alone.as_uri())
    page.screenshot(path=SCREENSHOTS / "report.png", full_page=True)
    assert [url for url in requested if not url.startswith("data:")] == [alone.as_uri()]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2
    assert page.get_by_role("columnheader", name=HOSTILE).is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == WIDTH
