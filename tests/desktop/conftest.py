import os

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(scope="session")
def worker(qapp):
    """One worker process for all tests, since starting one takes a second."""
    from ponkan.desktop.worker.client import Worker

    shared = Worker()
    yield shared
    shared.close()
