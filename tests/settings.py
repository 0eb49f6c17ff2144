"""The product's own settings, on a data folder that goes away with the test run."""

import atexit
import os
import shutil
import tempfile

_folder = tempfile.mkdtemp(prefix="qloop-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ["QLOOP_DATA_DIR"] = _folder
os.environ["QLOOP_SECRET_KEY"] = "only-for-tests-" * 4 + os.environ.get("PYTEST_XDIST_WORKER", "")  # see CHANNEL_LAYERS
os.environ["QLOOP_ALLOW_PRIVATE"] = "127.0.0.1"
os.environ["DATABASE_URL"] = os.environ.get("QLOOP_TEST_DATABASE_URL", "")
os.environ["REDIS_URL"] = os.environ.get("QLOOP_TEST_REDIS_URL", "")
for _name in ("QLOOP_MODEL", "QLOOP_PUBLIC_URL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
    os.environ.pop(_name, None)

from qloop_site.settings import *  # noqa: E402, F403
from qloop_site.settings import DATA_DIR, DATABASES, EMBEDDED  # noqa: E402

if EMBEDDED:  # a file, since the server's threads share it
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
