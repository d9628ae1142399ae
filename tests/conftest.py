import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.browsing import browser, visit  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = os.environ.get("REPORTGEN_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set REPORTGEN_TEST_DATA to the folder of public data sets with known answers")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep tests away from the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REPORTGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
