"""The HTML report in a browser, and a run that has something of everything to show in it."""

from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from pytest_ragcheck import evaluate

from project import case

# It ends once the browser has handled what is queued, such as a change of the hash.
_SETTLE = "requestAnimationFrame(() => setTimeout(arguments[0]))"


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        self.path = path

    def show(self, report, hash="", **view):
        report.write(self.path)
        return self.open(hash, **view)

    def open(self, hash="", width=1280, scheme="light"):
        self.browser.get("about:blank")
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.browser.get(self.path.as_uri() + hash)
        return self.settled()

    def settled(self):
        """The page, once it is sure that no script failed and that the page's policy refused nothing."""
        self.browser.execute_async_script(_SETTLE)
        assert self.browser.get_log("browser") == []
        return self

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        (found,) = self.all(selector)
        return found

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.browser.execute_script(script, selector)

    def click(self, selector, text=""):
        """Click the first element that matches, and has this in its text."""
        element = self.all(selector)[[text in each for each in self.texts(selector)].index(True)]
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()
        self.settled()

    def choose(self, menu, value):
        Select(self.one(f"select[name={menu}]")).select_by_value(value)

    def is_in_view(self, element):
        box = self.browser.execute_script("return arguments[0].getBoundingClientRect().toJSON()", element)
        return element.is_displayed() and box["top"] >= 0 and box["bottom"] <= 800

    @property
    def queries(self):
        return self.texts(".case .query")

    @property
    def hash(self):
        return self.browser.execute_script("return location.hash")


def at_rank(rank, k=10):
    """A ranking with the gold "a" at a rank, or without it."""
    return ["a" if place == rank else f"x{place}" for place in range(1, k + 1)]


def ranking_by(ranks):
    """A retriever that has the gold of each query at the given rank."""
    return lambda query, k: at_rank(ranks[query], k)


# The rank of each case's gold in the baseline, now, and in a rival.
RANKS = {
    "same": (1, 1, 1),
    "gone": (2, None, 3),
    "lower": (1, 4, 4),
    "higher": (5, 1, None),
    "never": (None, None, None),
    "strict": (3, 3, 3),
}
FIELDS = {"gone": {"tags": ["billing"]}, "lower": {"tags": ["billing"], "origin": "logs"}, "strict": {"within": 2}}


def regression(folder):
    """The report of a run that lost, slipped and won a case against its baseline, and has a rival."""
    cases = [case(id, **{"origin": "expert", **FIELDS.get(id, {})}) for id in RANKS]
    before, now, rival = (ranking_by({id: ranks[side] for id, ranks in RANKS.items()}) for side in range(3))
    baseline = folder / "baseline.jsonl"
    evaluate([each | {"within": 10} for each in cases], before, baseline=baseline, update_baseline=True)
    return evaluate(cases, now, baseline=baseline, systems={"other": rival})
