"""A private PulseAudio server in place of sound hardware, reached through the real PortAudio and ALSA.

| Device | Its microphone hears | It plays to |
|---|---|---|
| `default` | a steady tone | the speaker |
| `Unplugged Headset` | exact zeros | the speaker |
| `Open Room` | the speaker | the speaker |
"""

import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path

MICROPHONE_HERTZ = 440

_ALSA = """
pcm.default { type asym; playback.pcm "out"; capture.pcm { type pulse; device tone } }
pcm."Unplugged Headset" { type asym; playback.pcm "out"; capture.pcm { type pulse; device void.monitor } }
pcm."Open Room" { type asym; playback.pcm "out"; capture.pcm { type pulse; device speaker.monitor } }
""".replace('"out"', "{ type pulse; device speaker }")


class SoundCard:
    def __init__(self, folder):
        (folder / "alsa.conf").write_text(_ALSA)
        # ALSA reads only this file, so no process under test can reach real hardware.
        self.env = {"ALSA_CONFIG_PATH": str(folder / "alsa.conf"), "PULSE_SERVER": f"unix:{folder}/socket"}
        self._own_env = {"PATH": os.environ["PATH"], "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
        modules = [
            "module-null-sink sink_name=speaker rate=48000 channels=1 norewinds=1",
            "module-null-sink sink_name=void rate=48000 channels=1 norewinds=1",
            "module-null-sink sink_name=mouth rate=48000 channels=1 norewinds=1",
            f"module-sine sink=mouth frequency={MICROPHONE_HERTZ}",
            "module-remap-source source_name=tone master=mouth.monitor",
            f"module-native-protocol-unix socket={folder}/socket auth-anonymous=1",
        ]
        options = ["-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"]
        self.server = subprocess.Popen(
            ["pulseaudio", *options, *(f"--load={module}" for module in modules)],
            env=self._own_env,
            stderr=subprocess.DEVNULL,
        )

    def wait_until_ready(self):
        deadline = time.monotonic() + 30
        while self._pactl("info").returncode:
            assert self.server.poll() is None and time.monotonic() < deadline, "PulseAudio did not start"
            time.sleep(0.05)

    def open_microphones(self):
        """How many programs are recording."""
        return self._pactl("list", "short", "source-outputs").stdout.count("protocol-native")

    def record_speaker(self, seconds):
        """The next samples that the speaker plays, as 16-bit PCM."""
        command = ["parec", "-d", "speaker.monitor", "--format=s16le", "--rate=48000", "--channels=1"]
        with subprocess.Popen(
            [*command, "--latency-msec=50"], env=self._own_env | self.env, stdout=subprocess.PIPE
        ) as recorder:
            try:
                return recorder.stdout.read(int(seconds * 48000) * 2)
            finally:
                recorder.kill()

    def stop(self):
        self.server.kill()
        self.server.wait()

    def _pactl(self, *arguments):
        return subprocess.run(
            ["pactl", *arguments], env=self._own_env | self.env, capture_output=True, text=True
        )


@contextlib.contextmanager
def sound_card():
    # pytest's own folders are too deep for a socket's path.
    with tempfile.TemporaryDirectory(prefix="pulse") as folder:
        card = SoundCard(Path(folder))
        try:
            card.wait_until_ready()
            yield card
        finally:
            card.stop()
