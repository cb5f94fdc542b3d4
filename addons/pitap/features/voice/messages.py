"""What the daemon and the media process say to each other: length-prefixed MessagePack over pipes.

Credentials never cross. The daemon makes every HTTP request and hands over only the SDP answer.
"""

import msgspec

HEADER_BYTES = 4
MAX_RECORDING_SECONDS = 300


class Message(msgspec.Struct, tag=True):
    def __repr__(self) -> str:
        # The fields hold SDP, speech and transcripts, none of which may reach a log.
        return f"<{type(self).__name__}>"


class Dial(Message):
    """Open both devices and make an offer."""

    input_device: str | None
    output_device: str | None
    echo_cancellation: bool
    local_address: str | None


class Answer(Message):
    """The service's SDP answer to the offer."""

    sdp: str


class Mute(Message):
    muted: bool


class ClearPlayback(Message):
    """Forget the speech that has not been played yet."""


class Record(Message):
    """Open the microphone and record until `StopRecording`."""

    input_device: str | None


class StopRecording(Message):
    """End the recording, and report it as `Recorded`."""


class Survey(Message):
    """Look at the devices, without opening any."""

    input_device: str | None
    output_device: str | None


class Text(Message):
    """One data channel message, in either direction."""

    data: str


class Offer(Message):
    sdp: str


class Connected(Message):
    """The data channel is open, and the microphone with it."""


class Disconnected(Message):
    """The peer connection failed or was closed by the other side."""


class Levels(Message):
    """RMS since the last report, from 0 to 1."""

    microphone: float
    speaker: float


class Recorded(Message):
    wav: bytes
    seconds: float


class Device(msgspec.Struct):
    name: str
    # Each is a list of "input" and "output".
    directions: list[str]
    chosen_for: list[str]


class Devices(Message):
    devices: list[Device]
    problems: list[str]


class Failed(Message):
    """The media process's last report before it exits with an error."""

    message: str


type Command = Dial | Answer | Mute | ClearPlayback | Record | StopRecording | Survey | Text
type Report = Offer | Connected | Disconnected | Levels | Recorded | Devices | Failed | Text

COMMANDS: msgspec.msgpack.Decoder[Command] = msgspec.msgpack.Decoder(Command)
REPORTS: msgspec.msgpack.Decoder[Report] = msgspec.msgpack.Decoder(Report)


def pack(message: Message) -> bytes:
    """A message as it goes over the pipe."""
    body = msgspec.msgpack.encode(message)
    return len(body).to_bytes(HEADER_BYTES) + body
