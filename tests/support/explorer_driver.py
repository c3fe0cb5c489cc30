"""Operates the explorer as a user would, with the pointer and the keyboard."""

import csv
import io

import numpy as np
from browser_checks import get_element_texts, wait_until
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.action_chains import ScrollOrigin
from selenium.webdriver.support.select import Select


class ExplorerDriver:
    def __init__(self, browser, download_directory):
        self.browser = browser
        self.download_directory = download_directory
        wait_until(browser, lambda: browser.execute_script("return !document.body.ariaBusy"))
        self.wait_for_frames()

    def wait_for_frames(self):
        """The page computes its layers in one frame, and deck.gl draws them in the next."""
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def get_texts(self, selector):
        return get_element_texts(self.browser, selector)

    def get_fields(self, selector):
        return dict(
            zip(self.get_texts(f"{selector} dt"), self.get_texts(f"{selector} dd"), strict=True)
        )

    def get_boxes(self, selector):
        """The left, top, right and bottom of each element."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .map(e => e.getBoundingClientRect()).map(r => [r.left, r.top, r.right, r.bottom])"""
        return np.array(self.browser.execute_script(script, selector))

    def get_pixels(self):
        """The position of each sample in the window."""
        pixels = self.browser.execute_script("return [...explorer.plot.pixels]")
        return np.reshape(pixels, (-1, 2)) + self.get_boxes("#plot")[0, :2]

    def get_disk_points(self):
        left, top, right, bottom = self.get_boxes("#plot")[0]
        radius = float(self.find("#boundary").get_attribute("r"))
        return (self.get_pixels() - [(left + right) / 2, (top + bottom) / 2]) / [radius, -radius]

    def click(self, selector):
        self.find(selector).click()
        self.wait_for_frames()

    def choose_option(self, selector, text):
        Select(self.find(selector)).select_by_visible_text(text)
        self.wait_for_frames()

    def press_keys(self, selector, *keys):
        self.find(selector).send_keys(*keys)
        self.wait_for_frames()

    def search(self, query):
        self.press_keys("#search", Keys.CONTROL, "a", Keys.NULL, query)

    def hover(self, pixel):
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(*np.rint(pixel))
        actions.perform()

    def drag(self, *pixels, shift=False):
        """A drag through a single pixel is a click."""
        self.hover(pixels[0])
        actions = ActionChains(self.browser, duration=0)
        if shift:
            actions.key_down(Keys.SHIFT)
        actions.click_and_hold()
        for offset in np.diff(np.rint(pixels), axis=0):
            actions.move_by_offset(*offset)
        actions.release().key_up(Keys.SHIFT).perform()
        self.wait_for_frames()

    def scroll(self, delta):
        origin = ScrollOrigin.from_element(self.find("#plot"))
        ActionChains(self.browser, duration=0).scroll_from_origin(origin, 0, delta).perform()
        self.wait_for_frames()

    def download_rows(self):
        path = self.download_directory / "selection.csv"
        self.browser.find_element("xpath", "//button[.='Download CSV']").click()
        wait_until(self.browser, lambda: path.exists() and path.stat().st_size)
        text = path.read_bytes().decode("utf-8-sig")
        path.unlink()
        return list(csv.reader(io.StringIO(text, newline="")))
