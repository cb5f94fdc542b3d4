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
    sdp: str


class Mute(Message):
    muted: bool


class Hush(Message):
    """Forget the speech that has not been played yet."""


class Record(Message):
    input_device: str | None


class StopRecording(Message):
    pass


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
    message: str


type Order = Dial | Answer | Mute | Hush | Record | StopRecording | Survey | Text
type Report = Offer | Connected | Disconnected | Levels | Recorded | Devices | Failed | Text

ORDERS: msgspec.msgpack.Decoder[Order] = msgspec.msgpack.Decoder(Order)
REPORTS: msgspec.msgpack.Decoder[Report] = msgspec.msgpack.Decoder(Report)


def pack(message: Message) -> bytes:
    body = msgspec.msgpack.encode(message)
    return len(body).to_bytes(HEADER_BYTES) + body
