"""Chromium and Firefox through WebDriver. Both, with chromedriver and geckodriver, must be on the PATH."""

import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

LAPTOP = (1366, 768)
# Only a failing test waits this long.
PATIENCE = 60


def program(name):
    """Selenium would download a program whose path it is not given."""
    path = shutil.which(name)
    assert path, f"Install {name}. `make test-servers` fetches geckodriver."
    return path


def chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = program("chromium"), True
    # Its sandbox cannot start as root, which CI is.
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu"):
        options.add_argument(argument)
    preferences = {"download.default_directory": str(downloads)}
    preferences["profile.default_content_setting_values.automatic_downloads"] = 1
    options.add_experimental_option("prefs", preferences)
    options.unhandled_prompt_behavior = "accept"
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox(downloads):
    """With the dark theme, so that the two browsers cover both."""
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program("firefox-esr"), True
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    options.set_preference("layout.css.prefers-color-scheme.content-override", 0)
    options.unhandled_prompt_behavior = "accept"
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


class Page:
    """A browser's one tab. `faults` gathers scripts' errors and the console's messages."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.faults = driver, downloads, []
        driver.script.add_javascript_error_handler(self.faults.append)
        driver.script.add_console_message_handler(self.faults.append)

    def open(self, path, fragment="", size=LAPTOP):
        self.driver.get("about:blank")
        viewport = dict(zip(("width", "height"), size, strict=True))
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport=viewport
        )
        self.driver.get(Path(path).as_uri() + fragment)

    def run(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def one(self, selector):
        node = self.driver.find_element(By.CSS_SELECTOR, selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", node)
        return node

    def click(self, selector):
        self.one(selector).click()

    def type(self, selector, *keys):
        field = self.one(selector)
        self.run("arguments[0].value = ''", field)
        field.send_keys(*keys)

    def choose(self, selector, text):
        Select(self.one(selector)).select_by_visible_text(text)

    def texts(self, selector):
        """Of the nodes that are shown."""
        return self.run(
            "[...document.querySelectorAll(arguments[0])]"
            ".filter(node => node.checkVisibility({visibilityProperty: true}))"
            ".map(node => node.textContent.trim().replace(/\\s+/g, ' '))",
            selector,
        )

    def wait(self, condition):
        return WebDriverWait(self.driver, PATIENCE, 0.05).until(lambda _: condition())

    def download(self, selector, name, folder):
        self.click(selector)
        file = self.downloads / name
        self.wait(lambda: list(self.downloads.iterdir()) == [file] and file.stat().st_size)
        return file.rename(folder / name)
