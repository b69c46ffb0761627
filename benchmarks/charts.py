"""Times the rendering of charts of growing size: python -m benchmarks.charts"""

import hmac
import json
import statistics
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import yaml

from reconcile.appset.types import ChartSource, Source
from reconcile.desired import Release
from reconcile.files import File, MissingFileError
from reconcile.render_charts import render_charts
from reconcile.sources.chart_repositories import ChartRepositories

RUNS_BY_KILOBYTES = {4: 100, 40: 40, 400: 5}
SOURCE = Source(repo_url="/shop", revision="main", chart=ChartSource(release="shop", path=".", values=("prod.yaml",)))
SERVICE = """
{{- with .Values.services.KEY }}
{{- if and .expose (not .host) }}{{ fail "KEY is exposed, so it needs a host" }}{{ end }}
  KEY:
    image: {{ printf "%s/KEY:%s" $.Values.registry (.tag | default $.Chart.AppVersion) | quote }}
    environment:
      DATABASE_URL: {{ printf "postgres://shop:%s@database/shop" (urlquery $.Values.password) | quote }}
{{- range $name, $value := .env }}
      {{ upper $name }}: {{ $value | toString | quote }}
{{- end }}
    deploy:
      replicas: {{ .replicas }}
      resources: {{- toYaml $.Values.resources | nindent 8 }}
{{- if .expose }}
      labels:
        - "traefik.http.routers.{{ $.Release.Name }}-KEY.rule=Host(`{{ .host }}`)"
        - "traefik.http.services.{{ $.Release.Name }}-KEY.loadbalancer.server.port={{ .port | default 8080 }}"
{{- end }}
{{- end }}
"""
SETTINGS = "  KEY: {replicas: 2, expose: true, host: KEY.example.com, env: {level: info, workers: 4}}\n"
SHARED = "registry: registry.example.com\nresources: {limits: {cpus: '0.5', memory: 256M}}\nservices:\n"
SCHEMA = {"properties": {"services": {"additionalProperties": {"properties": {"replicas": {"type": "integer"}}}}}}


@dataclass(frozen=True)
class Repository:
    contents: dict[str, str]
    encrypted: bool = False

    def read(self, path: str) -> File:
        if path not in self.contents:
            raise MissingFileError(path)
        return File(path, self.contents[path].encode(), self.encrypted and path == "prod.yaml")

    def walk(self, path: str) -> list[str]:
        return sorted(name for name in self.contents if name.startswith(f"{path}/"))


def chart(kilobytes: int) -> dict[str, str]:
    keys = [f"web{number}" for number in range(round(kilobytes * 1000 / len(SERVICE)))]
    return {
        "Chart.yaml": "{name: shop, version: 1.0.0, appVersion: '1.4'}",
        "templates/stack.yaml": "services:" + "".join(SERVICE.replace("KEY", key) for key in keys),
        "values.yaml": SHARED + "".join(SETTINGS.replace("KEY", key) for key in keys),
        "values.schema.json": json.dumps(SCHEMA),
        "prod.yaml": "password: example",
    }


def render(contents: dict[str, str], encrypted: bool = False) -> Release:
    repositories = ChartRepositories(Path(tempfile.gettempdir()))
    files = Repository(contents, encrypted)
    return render_charts(SOURCE, files, repositories, lambda data: hmac.new(b"key", data, "sha256").hexdigest())[0]


def edited(contents: dict[str, str]) -> Callable[[], Release]:
    """Renders a template that the process has not parsed before."""
    edits = count()
    return lambda: render(contents | {"templates/stack.yaml": f"{contents['templates/stack.yaml']}# {next(edits)}"})


def milliseconds(job: Callable[[], object], runs: int) -> float:
    """The median time on the clock, since the work is spread over two processes."""
    return 1000 * statistics.median(timeit.repeat(job, "import gc; gc.enable()", repeat=runs, number=1))


def main() -> None:
    print(f"First render, which starts the template process: {milliseconds(partial(render, chart(4)), 1):.0f} ms")
    headings = ("template", "services", "warm", "edited", "with secrets", "PyYAML load")
    print("".join(f"{heading:>14}" for heading in headings))
    for kilobytes, runs in RUNS_BY_KILOBYTES.items():
        contents = chart(kilobytes)
        stack = render(contents).stack
        jobs: list[Callable[[], object]] = [
            partial(render, contents),
            edited(contents),
            partial(render, contents, encrypted=True),
            partial(yaml.load, stack.manifest, yaml.CSafeLoader),
        ]
        times = "".join(f"{milliseconds(job, runs):>11.1f} ms" for job in jobs)
        print(f"{kilobytes:>11} KB{len(stack.services):>14}{times}")


if __name__ == "__main__":
    main()
