"""The project's own settings over a throwaway data folder, whatever variables the developer has set."""

import atexit
import os
import shutil
import tempfile
from unittest import mock

_data = tempfile.mkdtemp(prefix="swarmcli-cd-tests-")
atexit.register(shutil.rmtree, _data, ignore_errors=True)

for _name in [name for name in os.environ if name.startswith("SWARMCLI_CD_")]:
    del os.environ[_name]

with mock.patch.dict(os.environ, SWARMCLI_CD_DATA=_data):
    from cdproject.settings import *  # noqa: F403
    from cdproject.settings import DATABASES

# A file, as in production: threads cannot share an in-memory database in WAL mode.
DATABASES["default"]["TEST"] = {"NAME": f"{_data}/test.sqlite3"}
