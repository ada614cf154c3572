import pytest

from tests.support.containers import own_podman

PODMAN = pytest.param("podman", marks=pytest.mark.containers)


@pytest.fixture(scope="session")
def engine():
    with own_podman() as folder:
        yield folder


def _available(request):
    if request.param == "podman":
        request.getfixturevalue("engine")
    return request.param


@pytest.fixture(scope="module", params=["native", "landlock", PODMAN])
def kind(request):
    """Each sandbox that confines."""
    return _available(request)


@pytest.fixture(scope="module", params=["native", "landlock", PODMAN, "none"])
def any_kind(request):
    return _available(request)
