from tests.browsing import browser, visit  # noqa: F401
