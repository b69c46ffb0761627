"""A commit that changes the app set too is withheld until that has loaded, or it would deploy under the old entries."""

from contextlib import suppress
from datetime import datetime

from django.utils import timezone

from reconcile import schedule
from reconcile.appset.urls import repository_key
from reconcile.files import FileError
from reconcile.models import AppSet, Repository
from reconcile.passes.runtime import runtime
from reconcile.sources.mirrors import GitError, Remote

_SINCE = "awaits_app_set_since"


def app_set_commit(remote: Remote) -> str | None:
    """What the app set's revision has just resolved to, if it is in this repository."""
    shared, location = runtime(), runtime().options.app_set
    if location.mode == "git" and repository_key(remote.url) == repository_key(location.repository):
        with suppress(GitError):
            return shared.mirrors.resolve(remote, location.revision)
    return None


def must_wait(repository: Repository, remote: Remote, commit: str) -> bool:
    """Notes the wait in the memo. It lasts for one attempt at each version of the file, as that may be broken."""
    shared, memo = runtime(), repository.memo
    try:
        digest = AppSet.digest_of(shared.mirrors.files(remote, commit).read(shared.options.app_set.path).data)
    except (FileError, GitError):
        digest = "unreadable"
    loaded, checked_at = AppSet.objects.values_list("digest", "checked_at").get()
    if memo.get("app_set") != digest:
        memo |= {"app_set": digest, _SINCE: timezone.now().isoformat()}
    if digest == loaded or (_SINCE in memo and checked_at and checked_at >= datetime.fromisoformat(memo[_SINCE])):
        memo.pop(_SINCE, None)
    return _SINCE in memo


def fetch_again() -> None:
    """After an attempt to load the app set."""
    schedule.trigger(Repository.objects.filter(memo__has_key=_SINCE))
