import os
import subprocess
import sys

from devtools.servers import PASSWORD
from tests.support.controller import ROOT

MODULE = "tests.production.on_postgresql"


def test_every_test_that_uses_the_database_passes_on_postgresql_too(database, tmp_path):
    options = ["--ds", MODULE, "-p", MODULE, "-p", "no:cacheprovider", "--basetemp", tmp_path / "tests", "--reuse-db"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment |= {"TEST_DATABASE_URL": database.url, "PGPASSWORD": PASSWORD}
    command = [sys.executable, "-m", "pytest", "--quiet", "--tb", "short", *options]
    assert subprocess.run(command, cwd=ROOT, env=environment).returncode == 0
    assert database.query("SELECT 1 FROM pg_database WHERE datname = 'test_postgres'")
