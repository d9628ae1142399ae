import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.browsing import browser, visit  # noqa: F401

# Spinning threads of one test process would starve the others.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def folder_named_by(variable, holds):
    folder = os.environ.get(variable)
    if not folder or not Path(folder).is_dir():
        pytest.skip(f"set {variable} to the folder of {holds}")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def shared_data():
    return folder_named_by("REPORTGEN_TEST_DATA", "public data sets with known answers")


@pytest.fixture(scope="session")
def shared_faults():
    return folder_named_by("REPORTGEN_TEST_FAULTS", "small untidy inputs with known answers")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep tests away from the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REPORTGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
