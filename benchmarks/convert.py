"""Times the conversion of stack files of growing size: python -m benchmarks.convert"""

import gc
import hmac
import statistics
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import yaml

from reconcile.desired import Stack
from reconcile.files import File, MissingFileError
from reconcile.stacks.project import load_stack

RUNS_BY_SERVICES = {10: 200, 100: 20, 1_000: 5, 10_000: 1}
SERVICE = """
  service-{n}:
    image: registry.example.com/shop/service-{n}:${{TAG:-latest}}
    command: serve --port 8080
    environment:
      LOG_LEVEL: info
      DATABASE_URL: postgres://shop:${{PASSWORD}}@database/shop
    ports: ["{port}:8080"]
    networks: [back]
    volumes: ["data:/var/lib/shop"]
    configs: [settings]
    healthcheck: {{test: [CMD, check], interval: 10s}}
    deploy:
      replicas: 2
      labels: [team=shop]
      resources:
        limits: {{cpus: "0.5", memory: 256M}}
"""
OBJECTS = """
networks: {back: }
volumes: {data: }
configs: {settings: {file: settings.ini}}
"""


@dataclass(frozen=True)
class Repository:
    contents: dict[str, bytes]

    def read(self, path: str) -> File:
        if path not in self.contents:
            raise MissingFileError(path)
        return File(path, self.contents[path])

    def walk(self, path: str) -> list[str]:
        return sorted(self.contents)


def stack_file(services: int) -> bytes:
    return ("services:" + "".join(SERVICE.format(n=n, port=10_000 + n) for n in range(services)) + OBJECTS).encode()


def convert(text: bytes) -> Stack:
    return load_stack(
        "shop",
        Repository({"stack.yml": text, ".env": b"TAG=1.4\n", "settings.ini": b"debug = no\n"}),
        paths=["stack.yml"],
        env_files=[],
        env={},
        env_secrets=[File("shop-env", b"PASSWORD=example\n")],
        unset_variables="error",
        profiles=[],
        digest=lambda data: hmac.new(b"key", data, "sha256").hexdigest(),
    )


def milliseconds(job: Callable[[], object], runs: int) -> float:
    """The median processor time, which other work on the machine disturbs least."""
    return 1000 * statistics.median(timeit.repeat(job, "gc.enable()", time.process_time, runs, 1, {"gc": gc}))


def main() -> None:
    print(f"{'services':>8}  {'convert':>11}  {'a service':>9}  {'PyYAML load alone':>17}")
    for services, runs in RUNS_BY_SERVICES.items():
        text = stack_file(services)
        ours = milliseconds(partial(convert, text), runs)
        parsing = milliseconds(partial(yaml.load, text, yaml.CSafeLoader), runs)
        print(f"{services:>8,}  {ours:>8.1f} ms  {ours / services:>6.2f} ms  {parsing:>14.1f} ms")


if __name__ == "__main__":
    main()
