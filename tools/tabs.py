"""One tab of Chromium or of Firefox, with the little that the tests of live updates need.

Playwright drives only its own build of Firefox, so Debian's is driven through WebDriver.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from playwright.sync_api import Page
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.options import Options
from selenium.webdriver.firefox.service import Service
from selenium.webdriver.firefox.webdriver import WebDriver

WIDTH, HEIGHT = 1000, 600


class Tab(Protocol):
    def open(self, url: str) -> None: ...

    def click(self, selector: str) -> None: ...

    def type(self, selector: str, text: str) -> None: ...

    def evaluate(self, expression: str) -> Any: ...


class ChromiumTab:
    def __init__(self, page: Page) -> None:
        self.page = page
        page.set_viewport_size({"width": WIDTH, "height": HEIGHT})

    def open(self, url: str) -> None:
        self.page.goto(url)

    def click(self, selector: str) -> None:
        self.page.locator(selector).click()

    def type(self, selector: str, text: str) -> None:
        self.page.locator(selector).press_sequentially(text)

    def evaluate(self, expression: str) -> Any:
        return self.page.evaluate(expression)


class FirefoxTab:
    def __init__(self, driver: WebDriver) -> None:
        self.driver = driver
        driver.set_window_size(WIDTH, HEIGHT)

    def open(self, url: str) -> None:
        self.driver.get(url)

    def click(self, selector: str) -> None:
        self.driver.find_element(By.CSS_SELECTOR, selector).click()

    def type(self, selector: str, text: str) -> None:
        self.driver.find_element(By.CSS_SELECTOR, selector).send_keys(text)

    def evaluate(self, expression: str) -> Any:
        return self.driver.execute_script(f"return ({expression})")


@contextmanager
def firefox() -> Iterator[Tab]:
    browser, geckodriver = shutil.which("firefox-esr"), shutil.which("geckodriver")
    # Without both paths, selenium would download a browser and a driver of its own choice.
    assert browser and geckodriver, "firefox-esr and geckodriver must be on PATH"
    options = Options()
    options.binary_location = browser
    options.add_argument("-headless")
    with tempfile.TemporaryDirectory(prefix="firefox-") as home:
        service = Service(geckodriver, env={"HOME": home, "PATH": os.environ["PATH"]})
        with WebDriver(options, service) as driver:
            yield FirefoxTab(driver)
