import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def folder_named_by(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def real_data():
    """Public data sets, which are not part of the project."""
    return folder_named_by("METHLOOM_REAL_DATA")


@pytest.fixture(scope="session")
def workloads():
    """Generators that share no code with methloom, and their reference results."""
    return folder_named_by("METHLOOM_WORKLOADS")
