"""Chromium and Firefox, which open local files and can reach no other host."""

from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

from tests.helpers.support import program, wait_for


def chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in (
        *("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--lang=en-US"),
        *("--disable-background-networking", "--disable-component-update"),
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(flag)
    preferences = {
        "download.default_directory": str(downloads),
        "profile.default_content_setting_values.automatic_downloads": 1,
    }
    options.add_experimental_option("prefs", preferences)
    options.enable_bidi = True
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    for name, value in {
        "network.dns.disabled": True,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }.items():
        options.set_preference(name, value)
    options.enable_bidi = True
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


class Page:
    """A report as a reader handles it. Each action waits until the charts are drawn again."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.errors = driver, Path(downloads), []
        driver.script.add_javascript_error_handler(self.errors.append)

    def open(self, path, fragment="", width=1100):
        self.driver.get("about:blank")
        size = {"width": width, "height": 800}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, size)
        self.driver.get(f"{Path(path).absolute().as_uri()}#{fragment}")
        return self.settle()

    def settle(self):
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        wait_for(lambda: self.errors or self.texts("body.drawn > header"))
        assert self.errors == []
        return self

    @property
    def fragment(self):
        return self.driver.current_url.partition("#")[2]

    def find(self, selector):
        element = self.driver.find_element("css selector", selector)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def each(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].map((at) => {expression})"
        return self.driver.execute_script(script, selector)

    def texts(self, selector):
        """Of the elements that can be seen."""
        found = self.each(selector, "at.checkVisibility() && (at.innerText ?? at.textContent)")
        return [text.strip() for text in found if text is not False]

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    def type(self, selector, *keys):
        self.driver.execute_script("arguments[0].focus()", self.find(selector))
        for key in keys:
            webdriver.ActionChains(self.driver).send_keys(key).perform()
            self.settle()

    def stroke(self, selector, *points, kind="mouse", is_pressed=True):
        """Through points given as shares of the element's width and height."""
        element = self.find(selector)
        width, height = element.rect["width"], element.rect["height"]
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()", element)
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=60)
        for number, (x, y) in enumerate(points):
            actions.pointer_action.move_to_location(box["x"] + x * width, box["y"] + y * height)
            if is_pressed and not number:
                actions.pointer_action.pointer_down()
        if is_pressed:
            actions.pointer_action.pointer_up()
        actions.perform()
        self.settle()

    def download(self, selector, name):
        (path := self.downloads / name).unlink(missing_ok=True)
        self.click(selector)
        return wait_for(lambda: path.exists() and path.read_bytes())
