"""Proxies and roots that plain pi can use."""

import shutil
import socket

from tests.promise.trial import condition
from tests.standin import API_KEY, CODEX, SIGNIN, StandIn
from tests.standin.certificates import AUTHORITY
from tests.support import fronts

_NO_ROOTS = {"SSL_CERT_FILE": None, "NODE_EXTRA_CA_CERTS": None}


@condition(API_KEY, long=True)
def company_root_for_node(trial):
    trial.env = _NO_ROOTS | {"NODE_EXTRA_CA_CERTS": trial.standin.ca_file}
    trial.ask()


@condition(CODEX)
def company_root_in_the_systems_folder(trial):
    folder = AUTHORITY.hashed_folder(trial.world.root / "roots")
    trial.env = _NO_ROOTS | {"NODE_USE_SYSTEM_CA": "1", "SSL_CERT_DIR": folder}
    trial.ask()


@condition(SIGNIN, long=True)
def root_variable_names_a_missing_file(trial):
    trial.env = {"SSL_CERT_FILE": "gone.pem", "NODE_EXTRA_CA_CERTS": trial.standin.ca_file}
    trial.ask()


@condition(CODEX, long=True)
def root_named_by_a_relative_path(trial):
    shutil.copy(trial.standin.ca_file, trial.world.project / "root.pem")
    trial.env = _NO_ROOTS | {"NODE_EXTRA_CA_CERTS": "root.pem"}
    trial.ask()


@condition(SIGNIN)
def socks_proxy(trial):
    trial.env = {"HTTPS_PROXY": trial.cleanup.enter_context(fronts.socks_front(trial.standin))}
    trial.ask()


@condition(API_KEY, long=True)
def proxy_only_in_pis_settings(trial):
    trial.world.pi_settings(httpProxy=trial.standin.url)
    trial.env = {"HTTPS_PROXY": None}
    trial.ask()


@condition(API_KEY, long=True)
def empty_https_proxy_beside_http_proxy(trial):
    trial.env = {"HTTPS_PROXY": "", "HTTP_PROXY": trial.standin.url}
    trial.ask()


@condition(CODEX, long=True)
def moved_to_another_proxy(trial):
    old_office = trial.cleanup.enter_context(StandIn())
    old_office.hosts.clear()
    trial.start_daemon(HTTPS_PROXY=old_office.url, SSL_CERT_FILE=None)
    trial.env = {"SSL_CERT_FILE": None, "NODE_EXTRA_CA_CERTS": trial.standin.ca_file}
    trial.ask()


@condition(API_KEY, isolated=True)
def moved_home_where_there_is_no_proxy(trial):
    trial.cleanup.enter_context(fronts.as_the_hosts_themselves(trial.standin, trial.world.root))
    unreachable = trial.cleanup.enter_context(socket.socket())
    unreachable.bind(("127.0.0.1", 0))
    trial.start_daemon(HTTPS_PROXY=f"http://127.0.0.1:{unreachable.getsockname()[1]}")
    trial.env = {"HTTPS_PROXY": None}
    trial.ask()


@condition(CODEX, isolated=True, long=True)
def no_proxy_exempts_everything(trial):
    trial.cleanup.enter_context(fronts.as_the_hosts_themselves(trial.standin, trial.world.root))
    refusing = trial.cleanup.enter_context(StandIn())
    refusing.hosts.clear()
    trial.env = {"HTTPS_PROXY": refusing.url, "NO_PROXY": "example.test *"}
    trial.ask()
