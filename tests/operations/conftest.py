import pytest

from tests.operations.services import Postgres, Redis

collect_ignore = ["processes", "faults"]  # minutes of real processes; each runs when it is named


@pytest.fixture
def new_install(tmp_path):
    from tests.operations.install import Install

    made = []

    def make(*command, **variables):
        made.append(Install(tmp_path / f"install{len(made)}", *command, **variables))
        return made[-1]

    yield make
    for install in made:
        install.close()


@pytest.fixture
def install(new_install):
    return new_install()


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as service:
        yield service


@pytest.fixture(scope="module")
def redis():
    with Redis() as service:
        yield service


@pytest.fixture
def scaled(new_install, postgres, redis):
    """An install on PostgreSQL and Redis."""
    return new_install(
        DATABASE_URL=postgres.new_database(), REDIS_URL=redis.url, QLOOP_SECRET_KEY="a key for tests " * 4
    )
