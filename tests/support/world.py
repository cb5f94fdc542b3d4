"""A scratch user: a home, a project, invented logins, and an environment that leads only to the stand-in."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import psutil
import tomlkit

from tests.standin import API_KEY, CODEX, SIGNIN, logins

from .client import MODEL, Client
from .pi import PiRun, PiSession
from .terminal import Terminal
from .waiting import DEADLINE, wait_until

REPOSITORY = Path(__file__).parents[2]
NODE_TOOLS = REPOSITORY / ".tools/node_modules/.bin"
PITAP = Path(sys.executable).with_name("pitap")
PI = NODE_TOOLS / "pi"
PROVIDERS = {API_KEY: "openai", SIGNIN: "openai", CODEX: "openai-codex"}
INHERITED = ("TMPDIR", "USER", "LOGNAME", "PYTEST_", "COVERAGE_", "HYPOTHESIS_")


def clean_environment(root, standin):
    """Everything a child process gets. Of the caller's variables only harmless ones come along."""
    path = [str(PITAP.parent), str(NODE_TOOLS), *os.environ["PATH"].split(os.pathsep)]
    return {name: value for name, value in os.environ.items() if name.startswith(INHERITED)} | {
        "PATH": os.pathsep.join(dict.fromkeys(path)),
        "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
        "TERM": "xterm-256color",
        "TZ": "UTC",
        "HOME": str(root / "home"),
        "PITAP_HOME": str(root / "pitap"),
        "PI_CODING_AGENT_DIR": str(root / "home/.pi/agent"),
        "CODEX_HOME": str(root / "home/.codex"),
        "PI_OFFLINE": "1",
        "HTTPS_PROXY": standin.url,
        "SSL_CERT_FILE": str(standin.ca_file),
    }


class World:
    """Starts with pi logged in to `openai-codex`, and to `openai` with an API key."""

    def __init__(self, root, standin):
        self.root, self.standin = root, standin
        self.env = clean_environment(root, standin)
        self.home = Path(self.env["HOME"])
        self.pitap_home = Path(self.env["PITAP_HOME"])
        self.agent_dir = Path(self.env["PI_CODING_AGENT_DIR"])
        self.codex_home = Path(self.env["CODEX_HOME"])
        self.project = root / "project"
        for folder in (self.agent_dir, self.codex_home, self.project):
            folder.mkdir(parents=True)
        self.tokens = {login: logins.invent(login) for login in PROVIDERS}
        self._cleanup = contextlib.ExitStack()
        self._wiring = None
        self._openai_login = None
        self.login(CODEX, token=self.tokens[CODEX])
        self.login(API_KEY, token=self.tokens[API_KEY])
        self.pi_settings(retry={"baseDelayMs": 20})

    def __enter__(self):
        self._cleanup.callback(self._stop_daemon)
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _stop_daemon(self):
        if daemon := self.daemon():
            try:
                self.pitap("stop", check=False)
            finally:
                with contextlib.suppress(psutil.NoSuchProcess):
                    daemon.kill()  # One that hangs must not outlive its test.
        elif (self.pitap_home / "daemon.lock").exists():
            self.pitap("stop", check=False)

    # pi's files

    def login(self, login, *, token=None, account=logins.ACCOUNT, expires_in=logins.LIFETIME):
        """Store a new login in pi's auth.json and return its token. `openai` holds one kind at a time."""
        token = self.tokens[login] = token or logins.invent(login, account=account, expires_in=expires_in)
        oauth = {
            "type": "oauth",
            "access": token,
            "refresh": f"rt-invented-{secrets.token_hex(8)}",
            "expires": int((time.time() + expires_in) * 1000),
        }
        entry = {
            API_KEY: {"type": "api_key", "key": token},
            SIGNIN: oauth | {"clientId": "client-invented", "scopes": logins.SIGNIN_SCOPES},
            CODEX: oauth | {"accountId": account},
        }[login]
        _update_json(self.agent_dir / "auth.json", {PROVIDERS[login]: entry})
        if login != CODEX:
            self._openai_login = login
        return token

    def logout(self, *kinds):
        """Remove these logins from pi's auth.json; all of them if none is named."""
        _update_json(self.agent_dir / "auth.json", {PROVIDERS[kind]: None for kind in kinds or PROVIDERS})
        if set(kinds) != {CODEX}:
            self._openai_login = None

    def pi_settings(self, **settings):
        _update_json(self.agent_dir / "settings.json", settings)

    def codex_login(self, login=CODEX):
        """Log Codex CLI in."""
        token = self.tokens[login]
        session = {"id_token": token, "access_token": token, "refresh_token": "rt-invented"}
        chatgpt = {
            "tokens": session | {"account_id": logins.ACCOUNT},
            "last_refresh": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        }
        content = {"OPENAI_API_KEY": token} if login == API_KEY else chatgpt
        (self.codex_home / "auth.json").write_text(json.dumps(content))

    # Processes

    def environment(self, changes=None):
        """This world's variables with `changes`, in which None removes one."""
        return {name: str(value) for name, value in (self.env | (changes or {})).items() if value is not None}

    def applied(self):
        """A context in which this process has this world's environment and works in its project."""
        stack = contextlib.ExitStack()
        stack.enter_context(mock.patch.dict(os.environ, self.environment(), clear=True))
        stack.enter_context(contextlib.chdir(self.project))
        return stack

    def run(self, *command, input="", check=True, env=None, cwd=None, timeout=2 * DEADLINE):
        """Run a command to its end. Output is text, unless `input` is bytes."""
        result = subprocess.run(
            [str(word) for word in command],
            input=input,
            capture_output=True,
            encoding=None if isinstance(input, bytes) else "utf-8",
            env=self.environment(env),
            cwd=cwd or self.project,
            timeout=timeout,
        )
        assert not check or result.returncode == 0, (
            f"{command} exited with {result.returncode}\n{result.stdout}\n{result.stderr}"
        )
        return result

    def spawn(self, *command, env=None, cwd=None, **options):
        """Start a command that ends with the world at the latest. `options` go to Popen."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [str(word) for word in command],
            env=self.environment(env),
            cwd=cwd or self.project,
            **pipes | {"encoding": "utf-8"} | options,
        )
        self._cleanup.callback(_end, process)
        return process

    def terminal(self, *command, env=None, cwd=None, **size):
        """Run a command in a real terminal."""
        terminal = Terminal(command, self.environment(env), cwd or self.project, **size)
        self._cleanup.callback(terminal.close)
        return terminal

    # pitap

    def pitap(self, *arguments, **options):
        return self.run(PITAP, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.pitap(*arguments, "--json", **options).stdout)

    def settings(self, **sections):
        """Merge values into pitap's global settings file, as in `settings(proxy={"warm": False})`."""
        path = self.pitap_home / "settings.toml"
        self.pitap_home.mkdir(exist_ok=True)
        document = tomlkit.parse(path.read_text() if path.exists() else "")
        for name, values in sections.items():
            document.setdefault(name, {}).update(values)
        path.write_text(tomlkit.dumps(document))

    def quiet(self):
        """Turn off the daemon's own polling, for tests that count requests or connections."""
        self.settings(resets={"auto_redeem": "off"}, usage={"poll": False})

    def start(self):
        """Start the daemon, and return the variables that lead a client through it."""
        self.pitap("start")
        self._wiring = self.json("env")
        return self._wiring

    def daemon(self):
        """The daemon as a psutil process, or None if this world has none running."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, psutil.Error):
            process = psutil.Process(json.loads((self.pitap_home / "daemon.json").read_text())["pid"])
            # Tests plant stale files, whose number may be anybody's.
            if {"serve", "pitap.daemon"} & set(process.cmdline()) and self._owns(process):
                return process
        return None

    def _owns(self, process):
        return any(Path(file.path).is_relative_to(self.root.resolve()) for file in process.open_files())

    def turns(self, count=1):
        """The ledger's turns, once it holds at least `count`."""

        def enough():
            turns = self.json("log", "--limit", "0")
            return len(turns) >= count and [turns]

        return wait_until(enough, lambda: f"{count} turns in {self.json('log')}")[0]

    # Clients

    def wiring(self, direct=False):
        """The proxy and CA of a client: pitap's, which is started if need be, or else the stand-in's."""
        if direct:
            return {"HTTPS_PROXY": self.standin.url, "NODE_EXTRA_CA_CERTS": str(self.standin.ca_file)}
        return self._wiring or self.start()

    def client(self, login=CODEX, *, direct=False, **options):
        """A plain client that looks like pi on the wire, and is much quicker to start."""
        client = Client(self.wiring(direct), login, self.tokens[login], **options)
        self._cleanup.callback(client.close)
        return client

    def pi_command(self, *, login=CODEX, model=MODEL, transport=None, direct=False):
        """The start of a command line for the real pi, and the variables that it needs."""
        if login != CODEX and login != self._openai_login:
            self.login(login, token=self.tokens[login])
        if transport:
            self.pi_settings(transport=transport)
        program, env = ([PI], self.wiring(direct)) if direct else ([PITAP, "pi"], {})
        return [*program, "--model", f"{PROVIDERS[login]}/{model}"], env

    def pi(self, *arguments, env=None, cwd=None, check=True, **choices):
        """Run the real pi in JSON mode; each plain argument is a prompt. `choices` go to `pi_command`."""
        command, needed = self.pi_command(**choices)
        env = needed | (env or {})
        return PiRun.of(self.run(*command, "--mode", "json", *arguments, env=env, cwd=cwd, check=check))

    def pi_session(self, *arguments, env=None, cwd=None, **choices):
        """Start the real pi in RPC mode, for a session of several prompts."""
        command, needed = self.pi_command(**choices)
        session = PiSession(
            self.spawn(*command, "--mode", "rpc", *arguments, env=needed | (env or {}), cwd=cwd)
        )
        self._cleanup.callback(session.close)
        return session

    def pi_terminal(self, *arguments, env=None, cwd=None, columns=120, rows=40, **choices):
        """Start the real pi's own interface."""
        command, needed = self.pi_command(**choices)
        return self.terminal(
            *command, *arguments, env=needed | (env or {}), cwd=cwd, columns=columns, rows=rows
        )


def _update_json(path, changes):
    content = (json.loads(path.read_text()) if path.exists() else {}) | changes
    path.write_text(json.dumps({key: value for key, value in content.items() if value is not None}))


def _end(process):
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    for pipe in (process.stdin, process.stdout, process.stderr):
        if pipe:
            with contextlib.suppress(OSError):
                pipe.close()
