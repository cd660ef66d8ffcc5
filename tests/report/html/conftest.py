import pytest


@pytest.fixture
def page(browser, tmp_path):
    # The quick tier loads this file, and has no selenium.
    from report_page import Page

    return Page(browser, tmp_path / "report.html")
