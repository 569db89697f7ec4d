import pytest
from browser import chromium, new_page

from support import need_module, need_program


@pytest.fixture(scope="module")
def shared_page():
    """A new tab costs a new process, so the tests take turns in one."""
    need_module("playwright")
    with chromium(need_program("chromium", "chromium-browser", "google-chrome")) as browser:
        yield new_page(browser)


@pytest.fixture
def page(shared_page):
    shared_page.trouble.clear()
    yield shared_page
    assert shared_page.trouble == []
