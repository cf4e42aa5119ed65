"""The report, in a real browser."""

import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from flows import BELTRAMI, sample
from PIL import Image

import hiddenflow
from hiddenflow.cli import main

NAME = "<img src=x onerror=alert(1)> & co"


@pytest.fixture
def page():
    browser = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("no Chromium is on the PATH or at $CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser, args=["--disable-background-networking"]).new_page()


def test_the_page_stands_alone_and_its_slider_works(vortex_run, page):
    shutil.copytree(vortex_run.path, NAME)
    assert main(["report", NAME, "--out", "out"]) == 0
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(Path(shutil.copy("out/report.html", "sent.html")).resolve().as_uri())
    assert page.inner_text("h1") == NAME and not errors
    assert len([url for url in requests if not url.startswith("data:")]) == 1
    assert page.locator("section").first.inner_text().startswith("The fit passes")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 300)")
    pictures = []
    for position, time in (("0", "t = 0 s"), ("5", "t = 1 s")):
        page.get_by_label("Time").fill(position)
        assert page.inner_text("#clock output") == time
        pictures.append(page.locator("#fields img:visible").get_attribute("src"))
    assert pictures[0] != pictures[1]
    assert {"case=piv", "fluid.nu=0.1"} <= set(shlex.split(page.inner_text("#command")))
    assert Image.open("out/movie.gif").n_frames == 6 and Path("out/comparison.pdf").exists()


def test_a_steady_volume_gets_iso_surfaces_and_no_slider(fit):
    axis = np.linspace(0, 2, 6)
    data = sample({name: BELTRAMI[name].subs("t", 0) for name in "uvw"}, "uvw", z=axis, y=axis, x=axis)
    text = hiddenflow.write_report(fit(data, "case=piv_continuity", "train.max_steps=30", "model.width=16")).read_text()
    assert 'id="surfaces"' in text and 'id="clock"' not in text and "Do not rely" in text


def test_a_run_of_format_1_gets_a_report_without_a_verdict():
    run = hiddenflow.load(Path(__file__).parent / "runs" / "format_1")
    assert "no verdict" in hiddenflow.write_report(run, "out").read_text()
