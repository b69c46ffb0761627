"""Loading the app set, and swapping it in whole."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils import timezone

from reconcile import schedule
from reconcile.appset import types
from reconcile.appset.load import load_app_set
from reconcile.errors import ReconcileError
from reconcile.files import FileError
from reconcile.models import Application, AppSet, Repository, Swarm
from reconcile.options import AppSetLocation
from reconcile.passes import set_first
from reconcile.passes.holds import FIRST_RETRY
from reconcile.passes.runtime import runtime
from reconcile.records import digest_of
from reconcile.schedule import Turn
from reconcile.sources.folder import FolderFiles
from reconcile.sources.mirrors import GitError, Remote
from seams import swarms

log = logging.getLogger(__name__)


def prepare() -> None:
    """At a start. The last good set keeps running, unless the flags now name another."""
    location = runtime().options.app_set
    row, _ = AppSet.objects.get_or_create(name=AppSet.NAME)
    if (row.mode, row.source) != (location.mode, str(location)):
        with transaction.atomic():
            Application.objects.all().delete()
            AppSet(name=AppSet.NAME, mode=location.mode, source=str(location)).save()
    # The flags may have changed what an unchanged file means.
    AppSet.objects.update(digest="")
    Application.objects.update(fetched_at=None)
    Swarm.objects.get_or_create(name="")
    schedule.trigger(Repository.objects.all())


def load(turn: Turn[AppSet]) -> str:
    """Returns the error, if it failed."""
    options, row = runtime().options, turn.row
    changes: dict[str, Any] = {"checked_at": turn.started_at, "error": "", "failures": 0}
    loaded, wait = None, options.app_set_interval
    try:
        data, revision = _read(options.app_set)
        digest = AppSet.digest_of(data)
        if digest != row.digest:
            loaded = load_app_set(data, options.app_set.path + (revision and f"@{revision[:12]}"))
            changes |= {"digest": digest, "projects": [each.model_dump(mode="json") for each in loaded.projects]}
        changes |= {"revision": revision, "loaded_at": timezone.now()}
    except ReconcileError as error:
        changes |= {"error": str(error), "failures": row.failures + 1}
        wait = min(wait, schedule.backoff(FIRST_RETRY, row.failures + 1))
    if runtime().stopping.is_set():
        return ""
    with transaction.atomic():
        if turn.finish(timezone.now() + wait, **changes) and loaded:
            _swap_in(loaded)
        set_first.fetch_again()
    if changes["error"] and changes["error"] != row.error:
        log.error("the app set did not load", extra={"error": changes["error"], "stale": bool(row.loaded_at)})
    if loaded:
        log.info("app set loaded", extra={"applications": len(loaded.applications), "revision": changes["revision"]})
    if not changes["error"]:
        _reclaim(changes.get("digest", row.digest))
    return str(changes["error"])


def _read(location: AppSetLocation) -> tuple[bytes, str]:
    if location.mode == "path":
        return FolderFiles(Path(location.folder)).read(location.path).data, ""
    if location.mode == "static":
        path = Path(location.path).resolve()
        if not path.is_file():
            raise FileError(f"there is no app set at {location.path}; mount it there, or name it with --config")
        return FolderFiles(path.parent).read(path.name).data, ""
    mirrors, remote = runtime().mirrors, Remote(location.repository)
    commit = mirrors.fetch(remote, [location.revision])[location.revision]
    if isinstance(commit, GitError):
        raise commit
    return mirrors.files(remote, commit).read(location.path).data, commit


def _swap_in(app_set: types.AppSet) -> None:
    now, default_interval = timezone.now(), runtime().options.reconcile_interval
    dependants = defaultdict(list)
    for application in app_set.applications:
        for name in application.depends_on:
            dependants[name].append(application.name)
    remotes = {each.name: Remote(each.source.repo_url, each.source.credentials) for each in app_set.applications}
    repositories = {
        each.key: Repository(each.key, url=each.url, credentials=each.credentials or "") for each in remotes.values()
    }
    Repository.objects.bulk_create(repositories.values(), ignore_conflicts=True)
    registry = swarms.registry.get()
    listed = [each.swarm for each in registry.swarms()] if isinstance(registry, swarms.Lister) else []
    destinations = {"", *listed, *(each.destination.swarm for each in app_set.applications)}
    Swarm.objects.bulk_create([Swarm(name) for name in destinations], ignore_conflicts=True)

    columns = ("spec_digest", "interval", "dependants", "repository", "revision", "swarm")
    existing = {row.name: row for row in Application.objects.only(*columns)}
    new, changed, refetch = [], [], set()
    for application in app_set.applications:
        name, spec = application.name, application.model_dump(mode="json", by_alias=True)
        values: dict[str, Any] = {
            "spec_digest": digest_of(spec),
            "interval": application.sync_policy.interval or default_interval,
            "dependants": dependants[name],
            "repository_id": remotes[name].key,
            "revision": application.source.revision,
            "swarm_id": application.destination.swarm,
        }
        row = existing.get(name)
        if row and all(getattr(row, column) == value for column, value in values.items()):
            continue
        # The commit is in doubt until the next fetch: the one that changed the app set may have changed the files too.
        values |= {
            "spec": spec,
            "public_spec": application.public(),
            "project": application.project or "",
            "fetched_at": None,
        }
        refetch.add(remotes[name].key)
        if row is None:
            new.append(
                Application(name, due_at=now + values["interval"], declared=_named_release(application), **values)
            )
            continue
        if (row.repository_id, row.revision) != (remotes[name].key, application.source.revision):
            values |= {"commit": "", "fetch_error": ""}
        Application.objects.filter(name=name).update(failures=0, **values)
        changed.append(name)
    Application.objects.bulk_create(new)
    if departed := existing.keys() - remotes.keys():
        Application.objects.filter(name__in=departed).delete()
        log.info("applications left the app set", extra={"applications": sorted(departed)})
    Repository.objects.filter(applications=None).delete()
    Swarm.objects.filter(applications=None, orphaned=[]).exclude(name__in=destinations).exclude(error="").delete()
    schedule.trigger(Repository.objects.filter(name__in=refetch))
    if departed:
        schedule.trigger(Swarm.objects.all())
        schedule.trigger(Application.objects.filter(failures__gt=0))


def _named_release(application: types.Application) -> dict[str, list[str]]:
    one = application.source.compose or application.source.chart
    return {"releases": [one.release]} if one else {}


def _reclaim(digest: str) -> None:
    """Each worker has mirrors and renders of its own, and tidies them once for each app set."""
    shared = runtime()
    if shared.reclaimed_for == digest:
        return
    keep = {
        Remote(url, credentials or None) for url, credentials in Repository.objects.values_list("url", "credentials")
    }
    if shared.options.app_set.mode == "git":
        keep.add(Remote(shared.options.app_set.repository))
    shared.mirrors.reclaim(keep)
    shared.chart_repositories.reclaim()
    shared.renders.retain(set(Application.objects.values_list("name", flat=True)))
    shared.reclaimed_for = digest
