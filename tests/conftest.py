import os

import pytest

from ponkan.streams.language import set_language

os.environ["PONKAN_LANGUAGE"] = "en"


@pytest.fixture(autouse=True)
def english():
    """Whatever language a test switches to ends with it."""
    yield
    set_language(None)
