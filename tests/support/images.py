"""Our image, built on a swarm that reaches no registry, from stand-ins made of this machine's Debian packages."""

import io
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

from devtools.servers import POSTGRESQL_PROGRAMS
from tests.support.controller import ROOT

IMAGE = "swarmcli-cd:0.1.0"
PACKAGES = (
    *("apt", "bash", "coreutils", "dash", "dpkg", "grep", "libc-bin", "python3-venv"),
    *("ca-certificates", "git", "openssh-client", "tini"),
    *(f"postgresql-{POSTGRESQL_PROGRAMS.parent.name}", "redis-server"),
)
UNNEEDED = re.compile(r"/usr/share/(doc|man|locale|i18n|perl)|/etc/apt/|.*(LLVM|libz3|/bitcode/|/perl/|libperl)")
POSTGRES_ENTRYPOINT = """\
set -e
export PGDATA=/var/lib/postgresql/data/cluster
initdb --username="$POSTGRES_USER" --pwfile="$POSTGRES_PASSWORD_FILE" --auth=scram-sha-256 --encoding=UTF8 --no-sync
echo "CREATE DATABASE \\"$POSTGRES_USER\\"" | postgres --single postgres
echo "host all all all scram-sha-256" >> $PGDATA/pg_hba.conf
exec "$@" --listen-addresses='*' --unix-socket-directories=
"""


def build_image(swarm, folder):
    """Also makes stand-ins under the names of the PostgreSQL and Redis images that the stack file uses."""
    wheels = folder / "wheels"
    wanted = ["--requirement", ROOT / "requirements.txt", "hatchling"]
    pip = [sys.executable, "-m", "pip", "--python", "/usr/bin/python3"]
    download = subprocess.Popen([*pip, "download", "--quiet", "--dest", wheels, *wanted])
    with download, tarfile.open(folder / "base.tar", "w") as archive:
        _add_packages(archive)
        assert download.wait() == 0
        archive.add(wheels, "wheels")
    swarm.docker("import", "--change", "ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels", folder / "base.tar", "base")
    (folder / "base.tar").unlink()
    derive(swarm, "redis:7.2", "base")
    derive(swarm, "sops", "tiny:1", "RUN mkdir -p /usr/local/bin && touch /usr/local/bin/sops")
    derive(
        swarm,
        "postgres:17",
        "base",
        "RUN install -d -o postgres /var/lib/postgresql/data",
        f"ENV PATH={POSTGRESQL_PROGRAMS}:/usr/bin",
        "USER postgres",
        'ENTRYPOINT ["sh", "/postgres-entrypoint"]',
    )
    bases = ["--build-arg", "PYTHON_IMAGE=base", "--build-arg", "SOPS_IMAGE=sops"]
    _build(swarm, "--file", ROOT / "compose/Dockerfile", "--tag", IMAGE, *bases, ROOT)


def derive(swarm, tag, parent, *instructions):
    _build(swarm, "--tag", tag, "-", input="\n".join([f"FROM {parent}", *instructions]))


def _build(swarm, *arguments, **options):
    environment = {"PATH": os.environ["PATH"], "DOCKER_HOST": swarm.host, "DOCKER_BUILDKIT": "0"}
    command = ["docker", "--config", swarm.folder / "cli", "build", "--network", "none", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr


def _add_packages(archive):
    packages = _with_dependencies(PACKAGES)
    listed = [Path(line) for line in _dpkg("--listfiles", *packages).splitlines() if line.startswith("/")]
    # Installing them made these.
    listed += [*Path("/usr/lib").glob("python3*/**/*.pyc"), *map(Path, ("/bin", "/lib", "/lib64", "/sbin", "/bin/sh"))]
    for path in sorted({each.parent.resolve() / each.name for each in listed if not UNNEEDED.match(str(each))}):
        if path.name and os.path.lexists(path) and not str(path).startswith(("/proc", "/sys", "/dev")):
            archive.add(path, recursive=False)
    written = {
        "etc/passwd": "root:x:0:0::/root:/bin/sh\npostgres:x:70:70::/:/bin/sh\nredis:x:71:71::/:/bin/sh\n",
        "etc/group": "root:x:0:\n",
        "postgres-entrypoint": POSTGRES_ENTRYPOINT,
        "var/lib/dpkg/status": _dpkg("--status", *packages),
    }
    for name, text in written.items():
        entry = tarfile.TarInfo(name)
        entry.size = len(text.encode())
        archive.addfile(entry, io.BytesIO(text.encode()))


def _with_dependencies(roots):
    needs, providers = {}, {}
    fields = "${db:Status-Status}\t${Package}\t${Provides}\t${Pre-Depends},${Depends}\n"
    for line in _dpkg("--show", f"--showformat={fields}").splitlines():
        status, name, provides, depends = re.sub(r" \([^)]*\)|:any", "", line).split("\t")
        if status == "installed":
            needs[name] = re.findall(r"[^ ,|]+", depends)
            providers |= dict.fromkeys(re.findall(r"[^ ,]+", provides), name)
    found, waiting = set(), list(roots)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += [each if each in needs else providers[each] for each in needs[name] if each in needs | providers]
    return sorted(found)


def _dpkg(*arguments):
    return subprocess.run(["dpkg-query", *arguments], check=True, capture_output=True, text=True).stdout
