"""Paths that are slow, dead, or away for a while."""

import time

from tests.promise.trial import condition
from tests.standin import API_KEY, CODEX, SIGNIN, Gate, Pause, Reply, Reset, Status

# Longer than pi trusts an idle HTTP connection.
_IDLE_SECONDS = 5
# Plain pi takes 300 s to give up on a dead socket.
_PATIENCE_SECONDS = 20


def _outage_in_mid_answer(trial, seconds):
    gate = Gate()
    trial.standin.reply(Reply("So far", gate, " and the rest."))

    def outage():
        gate.wait()
        time.sleep(0.3)
        with trial.packets_dropped():
            gate.release()
            time.sleep(seconds)

    # The sender's pauses between attempts have doubled meanwhile.
    trial.ask(meanwhile=outage, patience=seconds + 60)


@condition(CODEX, isolated=True)
def packets_dropped_for_2_s_in_mid_answer(trial):
    _outage_in_mid_answer(trial, 2)


@condition(CODEX, isolated=True, long=True)
def packets_dropped_for_45_s_in_mid_answer(trial):
    _outage_in_mid_answer(trial, 45)


@condition(API_KEY, isolated=True, long=True)
def packets_dropped_for_8_s_as_a_prompt_is_sent(trial):
    trial.ask()
    outage = trial.packets_dropped()
    outage.__enter__()

    def end_later():
        time.sleep(8)
        outage.__exit__(None, None, None)

    trial.ask(meanwhile=end_later)


@condition(API_KEY, pi_copes=False, within=3)
def idle_connection_forwards_nothing(trial):
    trial.ask()
    time.sleep(_IDLE_SECONDS)
    trial.standin.stall_connections()
    trial.ask(patience=_PATIENCE_SECONDS)


@condition(SIGNIN, isolated=True, long=True, pi_copes=False, within=3)
def idle_connection_loses_its_packets(trial):
    trial.ask()
    time.sleep(_IDLE_SECONDS)
    with trial.packets_dropped(only_open_connections=True):
        trial.ask(patience=_PATIENCE_SECONDS)


@condition(CODEX, long=True)
def server_resets_idle_connections(trial):
    trial.ask()
    trial.standin.close_connections(reset=True)
    trial.ask()


@condition(SIGNIN, long=True)
def model_is_silent_for_40_s(trial):
    trial.standin.reply(Reply("So far", Pause(40), " and the rest."))
    trial.ask(patience=100)


@condition(API_KEY, long=True)
def satellite_link(trial):
    trial.standin.rtt = 1.5
    trial.standin.uplink = 50_000
    trial.ask()
    trial.ask()


@condition(SIGNIN, long=True)
def proxy_is_down_for_a_moment(trial):
    trial.world.pi_settings(retry={"baseDelayMs": 500})
    trial.standin.fail_connect(Status(503), times=None)

    def recover():
        trial.pi.wait_for("auto_retry_start")
        trial.standin.heal()

    trial.ask(meanwhile=recover)


@condition(API_KEY, long=True)
def every_connection_is_reset_for_a_moment(trial):
    trial.world.pi_settings(retry={"baseDelayMs": 500})
    trial.standin.fail_connect(Reset(), times=None)

    def recover():
        trial.pi.wait_for("auto_retry_start")
        trial.standin.heal()

    trial.ask(meanwhile=recover)
