import os
import shutil

import numpy as np
import pytest

from tests.support import encoded, write
from tfx_vision.samples.files import save_image
from tfx_vision.schemas.tasks import TASK_NAMES
from tfx_vision.validation.anomalies import Anomaly, Offender, Verdict
from tfx_vision.validation.report import render_report
from tfx_vision.validation.validate import validate

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)"


def report(dataset):
    result = validate(dataset)
    return render_report(dataset, result.verdict, result.statistics)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # No host name resolves, so the browser's own background requests go nowhere.
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"],
        )


def show(browser, path):
    page, events = browser.new_page(), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("dialog", lambda dialog: (events.append("dialog"), dialog.dismiss()))
    page.on(
        "request", lambda request: request.url.startswith("data:") or events.append(request.url)
    )
    page.goto(path.as_uri())
    assert events == [path.as_uri()]
    assert all(
        page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    )
    return page


@pytest.mark.parametrize("task", TASK_NAMES)
def test_each_tasks_report_opens_cleanly_offline(sample, browser, tmp_path, task):
    page = show(browser, write(tmp_path / "report.html", report(sample(task)[1])))
    assert page.inner_text("body").startswith("Validation passed")
    assert page.locator("img").count() == 16
    assert "facts/brightness" in page.inner_text("body")


def test_the_feature_tables_give_tfdvs_figures(convert, raw, browser, tmp_path):
    rng = np.random.default_rng(0)
    for name, height in {"cat/a": 10, "cat/b": 20, "dog/c": 60}.items():
        save_image(raw / f"{name}.png", rng.integers(0, 255, (height, 8, 3), np.uint8))
    dataset = convert("classification", raw, splits={"train": 1})
    page = show(browser, write(tmp_path / "report.html", report(dataset)))
    cells = [row.split("\t") for row in page.locator(".features tr").all_inner_texts()]
    rows = {name: rest for name, *rest in cells}
    assert rows["image/height"] == ["3", "30", "21.6", "10", "20", "60"]
    assert rows["image/class/text"] == ["3", "2", "cat"]
    assert rows["source/id"] == ["3", "3", ""]


def test_a_file_name_made_of_html_shows_as_text(convert, raw, browser, tmp_path):
    save_image(raw / HOSTILE / f"{HOSTILE}.png", np.zeros((8, 8, 3), np.uint8))
    write(raw / HOSTILE / f"{HOSTILE}.jpg", b"damaged")
    page = show(browser, write(tmp_path / "report.html", report(convert("classification", raw))))
    assert page.locator("script").count() == 0
    assert f"{HOSTILE}.png" in page.inner_text(".anomaly figcaption")
    assert f"{HOSTILE}.jpg" in page.inner_text("body")


def test_the_worst_report_stays_under_10_mb(convert, raw):
    rng = np.random.default_rng(0)
    for number in range(24):
        write(raw / f"{number}.png", encoded(rng.integers(0, 2, (144, 216, 3), np.uint8) * 255))
    dataset = convert("triplets", raw)
    offenders = [Offender("train", 0, "<" * 5000, "<" * 5000, twin=1)] * 20
    verdict = Verdict.on(
        [Anomaly("check", "error", "train", "<" * 9000, 10**6, offenders)] * 500, False
    )
    assert len(render_report(dataset, verdict, {}).encode()) < 10_000_000
