"""A daemon that dies, hangs, restarts or cannot start. Plain pi has none, so nothing happens on its side."""

from tests.promise.trial import condition
from tests.standin import API_KEY, CODEX, SIGNIN, Gate, Reply
from tests.support.daemons import kill, take_the_port
from tests.support.world import PITAP


@condition(SIGNIN, within=3)
def daemon_killed_between_prompts(trial):
    trial.ask()
    if not trial.direct:
        kill(trial.world)
    trial.ask()


@condition(CODEX, long=True, within=3)
def daemon_suspended_between_prompts(trial):
    trial.ask()
    if not trial.direct:
        trial.world.daemon().suspend()
    trial.ask()


@condition(API_KEY, long=True)
def daemon_restarted_in_mid_answer(trial):
    gate = Gate()
    trial.standin.reply(Reply("So far", gate, " and the rest."))

    def restart():
        gate.wait()
        if not trial.direct:
            assert "Waiting" in trial.world.spawn(PITAP, "restart").stderr.readline()
        gate.release()

    trial.ask(meanwhile=restart)
    trial.ask()


@condition(API_KEY, long=True, recorded=False)
def daemon_cannot_start(trial):
    if not trial.direct:
        trial.cleanup.enter_context(take_the_port(trial.world))
    trial.ask()
