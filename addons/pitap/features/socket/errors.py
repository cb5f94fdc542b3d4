"""Why a request does not go on a socket."""


class NotCarried(Exception):
    """The socket cannot take the request. The model has not started, so it may go another way."""


class TooLarge(NotCarried):
    """The request does not fit in one WebSocket message."""

    def __init__(self) -> None:
        super().__init__("the request is too large for a WebSocket")
