import os
import shutil

import pyarrow as pa
import pytest

from dedupsql import pipeline
from dedupsql.options import Options
from dedupsql.report import write_report

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1280,1000",
]


@pytest.fixture
def report(tmp_path):
    """Runs on some columns, with edges as (id_a, id_b, score) if any are given, and returns the report's path."""

    def write(columns, edges=None, **options):
        rows, path = pa.table(columns), tmp_path / "report.html"
        if edges is not None:
            options["edges"] = pa.table(list(map(list, zip(*edges, strict=True))), ["id_a", "id_b", "score"])
        write_report(rows, pipeline.run(rows, Options.of(**options)), str(path))
        return path

    return write


@pytest.fixture(scope="session")
def chromium():
    browser, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (browser and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromedriver on the PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = browser
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox does not start as root
    for flag in [*FLAGS, *(["--no-sandbox"] if is_root else [])]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


@pytest.fixture
def page(chromium, report, tmp_path):
    """Opens a report, and fails the test if the page logs an error."""

    def open_report(*given, **options):
        chromium.get(report(*given, **options).as_uri())
        return chromium

    chromium.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    yield open_report
    chromium.execute_script("localStorage.clear()")
    assert chromium.get_log("browser") == []
