"""Random histories against the prune decisions: nothing declared, in use or not ours is ever deleted."""

from dataclasses import replace
from datetime import timedelta
from functools import cache

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from reconcile.observed import CREATED_LABEL, LiveService, references
from reconcile.plan import prune
from reconcile.plan.situation import Declaration
from reconcile.records import Owner
from tests.support.manifests import service, stack
from tests.support.plans import NOW, declared, live_object, live_service, plan, record, release, snapshot

APPLICATIONS, RELEASES = st.sampled_from("ab"), st.sampled_from(["red", "blue"])
KINDS = ("network", "config", "volume")
SHAPES = st.tuples(st.sampled_from([("web",), ("web", "db"), ("db",)]), st.frozensets(st.sampled_from(KINDS)), RELEASES)
POLICY = {"prune": True, "pruneVolumes": True, "pruneResources": True}


@cache
def rendered(name, keys, kinds, volume_of):
    top = {
        "networks": {"net": None},
        "configs": {"page": {"file": "file"}},
        "volumes": {"data": {"name": f"{volume_of}_data"}},
    }
    uses = {"networks": ["net"], "configs": ["page"], "volumes": ["data:/data"]}
    chosen = [f"{kind}s" for kind in kinds]
    return release(
        stack({key: top[key] for key in chosen}, **{key: service(**{k: uses[k] for k in chosen}) for key in keys}), name
    )


def names_in(each):
    found = {("service", service.name) for service in each.stack.services}
    return found.union(*(references(service.spec) for service in each.stack.services))


class History(RuleBasedStateMachine):
    deletions = 0

    def __init__(self):
        super().__init__()
        self.git = {}
        self.heard = {}
        self.things, self.records, self.ours = {}, [], set()
        self.clock = NOW

    def tick(self):
        self.clock += timedelta(seconds=1)
        return self.clock

    def swarm(self):
        return snapshot(*self.things.values(), *self.records)

    def declarations(self):
        def of(name):
            heard = self.heard.get(name, {})
            volumes = frozenset(volume.name for each in heard.values() for volume in each.stack.volumes)
            return Declaration(frozenset(heard), volumes, name in self.heard, NOW if heard == self.git[name] else None)

        return {name: of(name) for name in self.git}

    def plan(self, name):
        self.heard[name] = dict(self.git[name])
        application = declared(name, syncPolicy=POLICY)
        return plan(list(self.git[name].values()), self.swarm(), application, self.declarations())

    @initialize(red=SHAPES, blue=SHAPES)
    def deploy_two_applications(self, red, blue):
        self.commit("a", "red", red, synced=True)
        self.commit("b", "blue", blue, synced=True)

    def teardown(self):
        if self.git:
            self.prune_everything(everyone_answers=True, steps=99)

    @rule(application=APPLICATIONS, name=RELEASES, shape=SHAPES, synced=st.booleans())
    def commit(self, application, name, shape, synced):
        self.git.setdefault(application, {})[name] = rendered(name, *shape)
        if synced:
            self.sync(application, 99)

    @rule(application=APPLICATIONS, name=RELEASES, to=st.none() | APPLICATIONS)
    def drop_or_move(self, application, name, to):
        if (moved := self.git.get(application, {}).pop(name, None)) and to:
            self.git.setdefault(to, {})[name] = moved

    @rule(application=APPLICATIONS, to=st.none() | APPLICATIONS)
    def remove_or_rename(self, application, to):
        releases = self.git.pop(application, None)
        self.heard.pop(application, None)
        if releases and to:
            self.git.setdefault(to, {}).update(releases)

    @rule(application=APPLICATIONS, writes=st.sampled_from([0, 1, 2, 99]))
    def sync(self, application, writes):
        """It fails after that many writes."""
        for each in self.plan(application).releases if application in self.git else ():
            if each.new_revision and each.claim.kind != "refused":
                status = "deployed" if writes == 99 else "failed"
                owner = Owner("main", application)
                self.records.append(record(each.release, each.revision, owner, status, created_at=self.tick()))
                wanted = sorted(names_in(each.release))
                # An object that is already in the namespace is taken over, but for a config.
                self.ours |= {self.things[name].id for name in wanted if name in self.things and name[0] != "config"}
                for name in wanted[:writes]:
                    self.write(each.release, name)

    def write(self, each, name):
        kind, text = name
        if kind == "service":
            spec = next(service.spec for service in each.stack.services if service.name == text)
            live = self.things.get(name)
            self.things[name] = (
                replace(live, spec=spec, previous=live.spec) if live else live_service(spec, created_at=self.tick())
            )
        elif name not in self.things:
            self.things[name] = live_object(kind, text, each.name, {CREATED_LABEL: "true"}, self.tick())
        else:
            return
        self.ours.add(self.things[name].id)

    @rule(name=RELEASES, shape=SHAPES, index=st.integers(0, 5))
    def stranger_uses_our_label(self, name, shape, index):
        each = rendered(name, *shape)
        kind, text = sorted(names_in(each))[index % len(names_in(each))]
        current = self.swarm().stack(name).record
        if (kind, text) in self.things or (
            current and kind != "config" and (kind, text) in prune.recorded_names(current)
        ):
            return
        spec = each.stack.services[0].spec | {"Name": text}
        made = (
            live_service(spec, created_at=self.tick())
            if kind == "service"
            else live_object(kind, text, name, None, self.tick())
        )
        self.things[kind, text] = made

    @rule(name=RELEASES, shape=SHAPES, rolled_on=st.booleans())
    def stranger_uses_our_objects(self, name, shape, rolled_on):
        using = rendered(name, *shape).stack.services[0].spec | {"Name": "visitor", "Labels": {}}
        bare = {"Name": "visitor", "TaskTemplate": {}}
        self.things["service", "visitor"] = live_service(bare, previous=using) if rolled_on else live_service(using)

    @rule(name=RELEASES, shape=SHAPES)
    def another_controller_adopts(self, name, shape):
        live = self.swarm().stack(name)
        revision = live.records[-1].revision + 1 if live.records else 1
        self.records.append(record(rendered(name, *shape), revision, Owner("other", "a"), created_at=self.tick()))
        self.ours -= {each.id for each in self.things.values() if each.namespace == name}

    @precondition(lambda self: self.git)
    @rule(everyone_answers=st.booleans(), steps=st.sampled_from([1, 99]))
    def prune_everything(self, everyone_answers, steps):
        """It is killed after that many deletions from each release."""
        for name in self.git if everyone_answers else ():
            self.heard[name] = dict(self.git[name])
        owners = prune.departed("main", self.git, self.swarm())
        for name in [name for name in self.git if self.heard.get(name) == self.git[name]]:
            made = self.plan(name)
            if not made.has_work:
                self.delete(made.doomed[:steps], by=name)
                owners[name] = made.doomed_releases
                for each in made.releases:
                    expired = prune.expired_records(each.live, [x for x in made.leftovers if x.release == each.name], 1)
                    self.records = [kept for kept in self.records if kept not in expired]
        declarations = self.declarations()
        for name, releases in owners.items() if not prune.silent(declarations) else ():
            for each in releases:
                if prune.is_abandoned(each, Owner("main", name), declarations, swarm := self.swarm()):
                    doomed = prune.removal(swarm.stack(each), "main", declarations, swarm, volumes=True)
                    self.delete(doomed[:steps])
                    self.records = [kept for kept in self.records if kept.release != each or len(doomed) > steps]

    def delete(self, doomed, by=None):
        # A release that two applications declare is its owner's alone.
        manifests = [each for name, releases in self.git.items() for each in releases.values() if by in (None, name)]
        for each in doomed:
            name = (each.kind, each.name)
            assert each.id in self.ours, f"{each.label} is not ours"
            assert not any(name in names_in(manifest) for manifest in manifests), f"{each.label} is declared"
            del self.things[name]
            services = (thing for thing in self.things.values() if isinstance(thing, LiveService))
            assert not any(name in service.needs for service in services), f"{each.label} is in use"
            History.deletions += 1


def test_nothing_declared_in_use_or_not_ours_is_ever_deleted():
    run_state_machine_as_test(History, settings=settings(max_examples=600, stateful_step_count=30))
    assert History.deletions > 100
