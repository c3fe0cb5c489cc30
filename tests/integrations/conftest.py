"""The browser that the tests of HTML pages share. It needs Debian's chromium-driver."""

import json
import shutil

import pytest
from selenium import webdriver


# An open page keeps rendering, so the browser must not outlive its tests.
@pytest.fixture(scope="module")
def browser():
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs chromium-driver")
    options = webdriver.ChromeOptions()
    for flag in [
        "headless",
        "no-sandbox",
        "disable-dev-shm-usage",
        "disable-background-networking",
        "host-resolver-rules=MAP * ~NOTFOUND",
        "enable-unsafe-swiftshader",
        "window-size=1000,800",
    ]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def offline_check(browser):
    """Fails the test if its pages make a network request or log an error."""
    browser.get_log("performance")
    yield
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requested_urls = [
        e["params"]["request"]["url"] for e in events if e["method"].endswith("WillBeSent")
    ]
    assert requested_urls
    assert all(url.startswith(("file:", "data:", "blob:")) for url in requested_urls)
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
