"""Chromium and Firefox on a local file, with all their own networking off."""

import shutil
from contextlib import contextmanager

import pytest

webdriver = pytest.importorskip("selenium.webdriver")

BROWSERS = ["chromium", "firefox"]
_CHROMIUM_FLAGS = [
    "--headless",
    "--no-sandbox",  # it refuses root, as in a container, otherwise
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--hide-scrollbars",
]
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.download.folderList": 2,  # the folder that we name
    "browser.download.alwaysOpenPanel": False,
    "general.smoothScroll": False,
}


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"there is no {names[0]} on PATH")


@contextmanager
def started(name, downloads):
    """A `Browser`. Its driver is named, so that Selenium fetches none."""
    if name == "chromium":
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium", "google-chrome")
        for flag in _CHROMIUM_FLAGS:
            options.add_argument(flag)
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        start, service = webdriver.Chrome, webdriver.ChromeService(_program("chromedriver"))
    else:
        options = webdriver.FirefoxOptions()
        options.binary_location = _program("firefox", "firefox-esr")
        options.add_argument("--headless")
        for key, value in (_FIREFOX_PREFERENCES | {"browser.download.dir": str(downloads)}).items():
            options.set_preference(key, value)
        start, service = webdriver.Firefox, webdriver.FirefoxService(_program("geckodriver"))
    options.enable_bidi = True
    options.unhandled_prompt_behavior = "accept"
    with start(options=options, service=service) as driver:
        yield Browser(name, driver, downloads)


class Browser:
    """Elements are given by CSS selectors. Input goes through the real mouse and keyboard."""

    def __init__(self, name, driver, downloads):
        self.name = name
        self.driver = driver
        self.downloads = downloads
        # Run before each page's own script, to note its errors and whatever it fails to load.
        driver.script.pin(
            "() => { window.problems = [];"
            " addEventListener('error', (event) => problems.push(event.message ?? event.target.outerHTML), true) }"
        )

    def open(self, path, width=1280, height=720):
        self.resize(width, height)
        self.driver.get(path.as_uri())
        return self

    def resize(self, width, height):
        window = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=window, viewport={"width": width, "height": height})

    def problems(self):
        return self.value("[...problems, ...performance.getEntriesByType('resource').map(({ name }) => name)]")

    def value(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def each(self, selector, expression):
        """The value of an expression in `x`, for each element."""
        return self.value(f"[...document.querySelectorAll(arguments[0])].map((x) => {expression})", selector)

    def element(self, selector, text=None):
        """The first, or the first that holds this text."""
        script = "[...document.querySelectorAll(arguments[0])].find((x) => x.textContent.includes(arguments[1]))"
        found = self.value(script, selector, text or "")
        assert found, f"there is no {selector} with {text!r}"
        return found

    def text(self, selector):
        return self.value("arguments[0].innerText", self.element(selector))

    def texts(self, selector):
        return self.each(selector, "x.textContent")

    def boxes(self, selector):
        """In the window, of the elements that are shown."""
        return [
            box for box in self.each(selector, "x.getBoundingClientRect().toJSON()") if box["width"] + box["height"]
        ]

    def scroll_to(self, selector, block="center"):
        self.value("arguments[0].scrollIntoView({ block: arguments[1] })", self.element(selector), block)

    def click(self, selector, text=None):
        self.element(selector, text).click()

    def focus(self, selector, text=None):
        self.value("arguments[0].focus()", self.element(selector, text))

    def has_focus(self, selector):
        return self.value("document.activeElement.matches(arguments[0])", selector)

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def point(self, x, y, clicks=0):
        """The clicks come as quickly as a person's double click."""
        actions = webdriver.ActionChains(self.driver, duration=0)
        mouse = actions.w3c_actions.pointer_action.move_to_location(round(x), round(y))
        for _ in range(clicks):
            mouse.click().pause(0.05)
        actions.perform()

    def wait(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, 20, 0.05).until(lambda _: condition())

    def downloaded(self, name):
        """The bytes of a file, which then makes room for the next of its name."""
        path = self.downloads / name
        contents = self.wait(lambda: path.exists() and path.read_bytes())
        path.unlink()
        return contents


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, tmp_path_factory):
    """For a test module to import."""
    with started(request.param, tmp_path_factory.mktemp("downloads")) as one:
        yield one
