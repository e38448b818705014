import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],  # shrinking would compile hundreds of kernels
)
settings.load_profile("seeded")


def pytest_configure(config):
    """One fresh cache for the run, shared by its workers and subprocesses."""
    if "PINNCC_CACHE_DIR" not in os.environ:
        os.environ["PINNCC_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="pinncc-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.fixture(scope="session")
def logistic():
    from support.problems import example

    import pinncc

    return pinncc.compile(example("logistic"))
