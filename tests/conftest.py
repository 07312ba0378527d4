import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """Public data sets, which are not part of the project. See docs/data.md."""
    if not (folder := os.environ.get("METHLOOM_REAL_DATA")):
        pytest.skip("METHLOOM_REAL_DATA is not set; docs/data.md says where the data come from")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def workloads():
    """Generators that share no code with methloom, their scorers, and baselines."""
    return Path(__file__).parent / "validation" / "workloads"
