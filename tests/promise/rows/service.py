"""A service that breaks off or refuses."""

from tests.promise.trial import condition
from tests.standin import API_KEY, CODEX, SIGNIN, Cut, Reply, Reset, Status


@condition(SIGNIN)
def answer_is_cut_then_reset(trial):
    trial.standin.reply(Reply("So far", Cut()), Reset(), "Whole.")
    trial.ask()


@condition(API_KEY, long=True)
def service_is_overloaded_once(trial):
    trial.standin.reply(Status.error(503, "The server is overloaded.", type="server_error"), "Whole.")
    trial.ask()


@condition(CODEX, long=True, pi_copes=False)
def every_answer_is_reset(trial):
    trial.standin.responder = Reset()
    trial.ask()


@condition(API_KEY, long=True)
def request_is_rejected_and_the_next_is_not(trial):
    trial.standin.reply(Status.error(400, "That makes no sense.", code="invalid_prompt"))
    trial.ask()
    trial.ask()
