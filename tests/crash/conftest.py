import pytest


@pytest.fixture
def working_site(new_site, model):
    """A running `serve` whose default profile is the scripted model."""
    return new_site().use(model).start()
