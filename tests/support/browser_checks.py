"""Reads what a page shows in Selenium's browser."""

import io

import matplotlib.pyplot as plt
from selenium.webdriver.support.wait import WebDriverWait


def wait_until(browser, condition):
    return WebDriverWait(browser, 60, 0.05).until(lambda _: condition())


def get_color_fractions(target, colors=plt.cm.tab10.colors[:3]):
    """The fraction of the pixels of a browser or an element in each of `colors`."""
    png = getattr(target, "screenshot_as_png", None) or target.get_screenshot_as_png()
    pixels = plt.imread(io.BytesIO(png))[..., :3]
    return [(abs(pixels - color).max(axis=2) < 0.05).mean() for color in colors]


def get_element_texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return browser.execute_script(script, selector)
