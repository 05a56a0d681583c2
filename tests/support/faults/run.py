"""Inflicts seeded faults, several at once, and accounts for every reading and label after each episode."""

import json
import random
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from breathwise import InputError
from breathwise.sensor.session import read_session
from tests.support.broker import TRUSTED_USER
from tests.support.faults.site import BROKER_FAULTS, LASTING_FAULTS, SUDDEN_FAULTS, Site
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until

# On a busy machine a daemon can fall far behind its radar.
wait_patiently = partial(wait_until, timeout_s=240)
RESTARTS = {"daemon_killed", "daemon_restarted", "file_truncated"}
# Kills are what loses most, so they come twice as often.
SUDDEN_ODDS = (*SUDDEN_FAULTS, "daemon_killed", "file_truncated")


@dataclass
class Account:
    faults: Counter = field(default_factory=Counter)
    truncated: Counter = field(default_factory=Counter)
    counts: Counter = field(default_factory=Counter)
    findings: list = field(default_factory=list)
    """Each a broken promise."""
    has_small_disk: bool = False


def random_episodes(seed, n_faults):
    """Each is (lasting faults, the sudden ones that strike meanwhile)."""
    chance = random.Random(seed)
    while n_faults > 0:
        others = [fault for fault in LASTING_FAULTS if fault not in BROKER_FAULTS]
        lasting = [chance.choice(BROKER_FAULTS)] * (chance.random() < 0.5)
        lasting += [fault for fault in others if chance.random() < 0.3]
        chance.shuffle(lasting)
        lasting = lasting[:n_faults]
        sudden = chance.choices(SUDDEN_ODDS, k=min(chance.randint(0, 3), n_faults - len(lasting)))
        n_faults -= len(lasting) + len(sudden)
        yield lasting, sudden


class FaultRun:
    def __init__(self, folder, seed):
        self._chance = random.Random(seed)
        self._site = Site(folder, self._chance, self._excuse_labels_in)
        self._account = Account()
        self._numbers = count()
        self._received = {}
        self._n_arrivals = self._n_missing = self._n_counted = self._n_ordered = 0
        self._excused_tasks = set()
        self._is_database_cut, self._damage = False, None

    def run(self, episodes):
        with self._site as site:
            site.set_up()
            self._subscriber = site.enter_context(
                Subscriber(site.broker, persistent=True, prepare=self._adopt)
            )
            site.start_daemon()
            episode = "the start"
            try:
                self._settle(episode, may_lose=False)
                for episode in episodes:
                    self._play(*episode)
                assert site.daemon.stop() == 0
                self._check_labels()
                self._check_order("the end")
                self._check_arrivals()
            except AssertionError as error:
                self._account.findings.append(f"{episode}: {error}\n{site.log_path.read_text()[-3000:]}")
        if (start := (log := site.log_path.read_text()).find("Traceback")) >= 0:
            self._account.findings.append(log[start : start + 3000])
        self._account.has_small_disk = site.has_small_disk
        return self._account

    def _adopt(self, client):
        client.username_pw_set(TRUSTED_USER)
        self._client = client

    def _play(self, lasting, sudden):
        with ExitStack() as faults:
            for fault in lasting:
                faults.enter_context(getattr(self._site, fault)())
                self._linger()
            for fault in sudden:
                if (
                    fault in RESTARTS
                    and not set(lasting) & set(BROKER_FAULTS)
                    and self._chance.random() < 0.5
                ):
                    # The fault then strikes on the heels of an acknowledgement.
                    self._await_ack(self._label(), patience_s=1)
                getattr(self._site, fault)()
                self._linger()
        self._account.faults.update([*lasting, *sudden])
        may_lose = "file_truncated" in sudden or ("disk_full" in lasting and bool(RESTARTS & set(sudden)))
        # A damaged database is mended only once there is room, and new readings do not wait for that.
        may_reorder = "disk_full" in lasting and self._is_database_cut
        self._settle((lasting, sudden), may_lose, may_reorder)

    def _linger(self):
        self._label()
        time.sleep(self._chance.uniform(0.05, 1.0))

    def _send(self, name, **fields):
        command_id = f"{name}-{next(self._numbers)}"
        # Each label has a task of its own, so that none is painted over.
        fields |= {"task": command_id} if name == "label" else {}
        self._client.publish(f"breathwise/desk/cmd/{name}", json.dumps({"id": command_id, **fields}))
        return command_id

    def _label(self):
        return self._send("label", label="yes", last_s=4)

    def _await_ack(self, command_id, patience_s):
        """Whether the command succeeded in that time."""
        acks = self._subscriber.payloads["breathwise/desk/ack"]

        def answers():
            return [ack for ack in map(json.loads, acks[-20:]) if ack["id"] == command_id]

        with suppress(AssertionError):
            return wait_until(answers, timeout_s=patience_s)[0]["ok"]
        return False

    def _newest(self, leaf):
        return json.loads((self._subscriber.payloads[f"breathwise/desk/{leaf}"] or [b"{}"])[-1])

    def _fresh_health(self):
        """Any command but a double press brings one, and so does the end of a problem."""
        wait_patiently(lambda: self._await_ack(self._send("resume"), patience_s=10), "an answer to a command")
        return self._newest("health")

    def _settle(self, episode, may_lose, may_reorder=False):
        """Wait until the daemon has delivered all, measures and takes a label; then count what is missing."""
        site = self._site
        site.await_first_reading()
        wait_patiently(lambda: "outbox_disk" not in self._fresh_health()["problems"], "the outbox's disk")
        marker = site.daemon.run, site.daemon.produced.n_begun + 1
        wait_patiently(
            lambda: site.require_alive() or marker in self._take_arrivals(), "the backlog to drain"
        )
        wait_patiently(
            lambda: (
                self._newest("health")["logging"] == "on"
                and self._newest("state")["status"] in ("warming_up", "breathing")
            ),
            lambda: (
                f"measuring and logging; the last were {self._newest('health')} and {self._newest('state')}"
            ),
        )
        wait_patiently(
            lambda: self._await_ack(self._label(), patience_s=10),
            lambda: f"a label to be taken; the last answer was {self._newest('ack')}",
        )
        # The label has brought a fresh `health`.
        n_counted = self._newest("health")["counters"]["readings_dropped"]
        last_seqs = {each.run: each.produced.n_readings for each in site.daemons} | dict([marker])
        n_missing = sum(
            (run, seq + 1) not in self._received for run in last_seqs for seq in range(last_seqs[run])
        )
        n_lost, n_noted = n_missing - self._n_missing, n_counted - self._n_counted
        self._n_missing, self._n_counted = n_missing, n_counted
        if n_lost and not may_lose:
            self._account.findings.append(f"{episode}: {n_lost} readings lost, {n_noted} counted")
        self._check_order(episode, may_reorder)
        counts = self._account.counts
        counts["produced"] = sum(last_seqs.values())
        counts["delivered"] = counts["produced"] - n_missing
        counts["lost and counted"] += min(n_lost, n_noted)
        if n_lost > n_noted:
            cause = "a restart on a full disk"
            if self._is_database_cut:
                is_said = self._newest("health")["problems"].get("damage") not in (None, self._damage)
                cause = f"a cut in the database, {'which health named' if is_said else 'unnamed'}"
            counts[f"lost uncounted, after {cause}"] += n_lost - n_noted
        self._is_database_cut, self._damage = False, self._newest("health")["problems"].get("damage")
        counts["counted beyond the loss"] += max(n_noted - n_lost, 0)

    def _take_arrivals(self):
        for payload in self._subscriber.payloads["breathwise/desk/reading"][self._n_arrivals :]:
            reading = json.loads(payload)
            self._received.setdefault((reading["run"], reading["seq"]))
            self._n_arrivals += 1
        return self._received

    def _check_order(self, episode, may_reorder=False):
        order = {each.run: number for number, each in enumerate(self._site.daemons)}
        places = [(order[run], seq) for run, seq in self._take_arrivals()]
        fresh, self._n_ordered = places[max(self._n_ordered - 1, 0) :], len(places)
        if fresh == sorted(fresh):
            return
        if may_reorder:
            self._account.counts["backlogs sent late, after a cut in the database on a full disk"] += 1
        else:
            self._account.findings.append(f"{episode}: out of order, as (start, seq): {fresh}")

    def _check_arrivals(self):
        daemons, counts = self._site.daemons, self._account.counts
        counts["duplicates"] = self._n_arrivals - len(self._take_arrivals())
        counts["killed while being handed over"] = sum(
            each.produced.n_begun > each.produced.n_readings
            and (each.run, each.produced.n_begun) not in self._received
            for each in daemons
        )
        if any(b'"duplicate_id"' in health for health in self._subscriber.payloads["breathwise/desk/health"]):
            self._account.findings.append("a second daemon was suspected")

    def _excuse_labels_in(self, path):
        """A label is in one file, and nothing can keep it if that very file is cut."""
        is_at_top = path.parent == self._site.data.root
        self._account.truncated[path.name if is_at_top else f"{path.parent.name}/*{path.suffix}"] += 1
        self._is_database_cut |= path.name in ("breathwise.db", "breathwise.db-wal")
        if path.suffix == ".sqlite":
            self._excused_tasks |= _labelled_tasks(path)

    def _check_labels(self):
        acks = self._subscriber.heard("ack")
        acknowledged = {ack["id"] for ack in acks if ack["ok"] and ack["id"].startswith("label")}
        missing = acknowledged.difference(*map(_labelled_tasks, self._site.data.session_paths()))
        counts, lost = self._account.counts, missing - self._excused_tasks
        counts["labels acknowledged"] = len(acknowledged)
        counts["labels in a truncated session"] = len(missing - lost)
        counts["labels lost"] = len(lost)
        self._account.findings += [f"lost: {ack}" for ack in acks if ack["id"] in lost]


def _labelled_tasks(path):
    """Of the labels that have their signal."""
    try:
        session = read_session(path)
        times_s = [chunk.time_s for chunk in session.chunks()]
    except InputError:
        return set()
    return {
        span.task
        for span in session.spans
        if any(((each >= span.start_s) & (each <= span.end_s)).any() for each in times_s)
    }
