"""Any order of senders, workers and operators, each of whom may die at any step or act on an old plan."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from handoff_gui.core import HandoffError
from handoff_gui.monitor.actions import Choice, plan
from tests.faults.taps import Died, Dying
from tests.faults.world import World, seeds

NAMES = st.sampled_from(["a.csv", "b.csv"])
KINDS = st.sampled_from(["keyed", "keyed", "folder"])
DEATHS = st.just(10_000) | st.integers(0, 24)
ACTIONS = st.sampled_from(
    [
        *(("reclaim", "."), ("retry", "error"), ("restore", "quarantine"), ("release", ".")),
        *(("quarantine", stage) for stage in ("incoming", "processing", "error")),
    ]
)


class Protocol(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = World(Path(tempfile.mkdtemp()) / "site")
        self.plans = []

    def attempt(self, call, *arguments, **options):
        with suppress(Died, HandoffError):
            call(*arguments, **options)

    @initialize(kind=st.sampled_from(["keyed", "keyless", "folder"]))
    def first_delivery(self, kind):
        self.world.send(kind=kind)

    @rule(name=NAMES, kind=KINDS, fails=st.booleans(), death=DEATHS)
    def send(self, name, kind, fails, death):
        body = self.world.new_body()
        self.world.failing |= {body} if fails else set()
        self.attempt(self.world.send, name, kind, Dying(death), body)

    @rule(name=NAMES, death=DEATHS)
    def send_a_key_again(self, name, death):
        self.attempt(self.world.send, name, tap=Dying(death), key="again")

    @rule(death=DEATHS)
    def work(self, death):
        self.attempt(self.world.work, Dying(death))

    @rule()
    def claim_all_and_die(self):
        self.world.abandon()

    @rule()
    def die_in_a_handler(self):
        self.world.die_in_handler()

    @rule()
    def let_the_leases_lapse(self):
        self.world.expire_leases()

    @rule(action=ACTIONS, choice=st.sampled_from([None, *Choice]), death=DEATHS)
    def operate(self, action, choice, death):
        self.attempt(self.world.operate, *action, tap=Dying(death), choice=choice)

    @rule(action=ACTIONS)
    def open_a_confirmation(self, action):
        self.plans.append(plan(self.world.site(), action[0], action[1:]))

    @precondition(lambda self: self.plans)
    @rule(choice=st.sampled_from(Choice))
    def confirm_it_much_later(self, choice):
        self.attempt(self.world.confirm, self.plans.pop(0), choice)

    @invariant()
    def nothing_is_lost_or_repeated_unasked(self):
        self.world.check_safe()

    def teardown(self):
        try:
            self.world.settle(may_set_aside=True)
        except AssertionError as error:
            error.add_note(f"now {self.world.files()}")
            raise
        finally:
            shutil.rmtree(self.world.root.parent)


TestProtocol = Protocol.TestCase
TestProtocol.settings = settings(
    max_examples=len(seeds(40)), stateful_step_count=16, suppress_health_check=list(HealthCheck)
)
