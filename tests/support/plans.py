"""Plain data for the decisions: releases from stack files, and swarms described by hand."""

from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

from reconcile.appset.types import Application
from reconcile.desired import NAMESPACE_LABEL
from reconcile.observed import LiveNode, LiveObject, LiveService, LiveStack, Snapshot, Task
from reconcile.plan.application import plan_application
from reconcile.plan.situation import Situation
from reconcile.records import Owner, Provenance, Record, new_record, with_progress
from reconcile.render import Inputs, render
from reconcile.sources.provider import PlaintextProvider
from tests.support.files import MemoryFiles
from tests.support.stacks import digest

NOW = datetime(2030, 1, 1, tzinfo=UTC)
US = Owner("main", "shop")
_ids = count(1)


def ago(seconds):
    return NOW - timedelta(seconds=seconds)


def declared(name="shop", release="shop", **keys):
    source = {"repoURL": "/git", "revision": "main", "compose": {"files": ["stack.yml"], "release": release}}
    return Application.model_validate({"name": name, "source": source} | keys)


def release(text, name="shop", **changes):
    inputs = Inputs(name, MemoryFiles({"stack.yml": text, "file": "content"}), None, PlaintextProvider(), None, digest)
    (rendered,) = render(declared(release=name).source, inputs)
    return replace(rendered, **changes)


def node(name="n1", state="ready", availability="active", **facts):
    facts = {"node.id": name, "node.hostname": name, "node.role": "worker", "node.ip": "192.0.2.1"} | facts
    return LiveNode(name, state, availability, facts)


def task(state="running", *, age=600, slot=1, node="n1", desired=None, error="", current=True):
    desired = desired or ("shutdown" if state in ("failed", "rejected", "shutdown") else "running")
    return Task(f"task{next(_ids)}", slot, node, state, desired, error, ago(age), ago(age), current)


def live_service(spec, *tasks, created_at=None, **changes):
    created_at = created_at or ago(3600)
    return replace(
        LiveService(f"id{next(_ids)}", next(_ids), created_at, ago(3600), deepcopy(spec), tasks=tasks), **changes
    )


def live_object(kind, name, namespace="", labels=None, created_at=None):
    labels = ({NAMESPACE_LABEL: namespace} if namespace else {}) | (labels or {})
    return LiveObject(kind, f"id{next(_ids)}", name, 1, created_at or ago(3600), labels, {})


def record(rendered, revision=1, owner=US, status="deployed", progress=None, created_at=None):
    config = new_record(rendered, revision, owner, Provenance("c0ffee", {}, f"sync{revision}"), [], NOW)
    labels = with_progress(config["Labels"] | {"com.swarmcli.status": status}, progress or {})
    return Record(f"id{next(_ids)}", 1, created_at or ago(1800), rendered.name, revision, labels, config["Data"])


def snapshot(*things, **changes):
    """Services, objects and records, sorted into their stacks."""
    stacks, volumes = {}, {}
    for thing in things:
        name = thing.release if isinstance(thing, Record) else thing.namespace
        stack = stacks.get(name) or LiveStack(name)
        if isinstance(thing, Record):
            stacks[name] = replace(stack, records=(*stack.records, thing))
        elif isinstance(thing, LiveService):
            stacks[name] = replace(stack, services={**stack.services, thing.name: thing})
        elif thing.kind == "volume":
            volumes[thing.name] = thing
        else:
            stacks[name] = replace(stack, objects={**stack.objects, (thing.kind, thing.name): thing})
    return replace(Snapshot(NOW, (1, 45), stacks, {"n1": node()}, key=b"test key", volumes=volumes), **changes)


def plan(releases, swarm=None, application=None, declarations=None, **changes):
    application = application or declared()
    situation = Situation(application, Owner("main", application.name), swarm or snapshot(), lambda: declarations or {})
    return plan_application(releases, replace(situation, **changes))
