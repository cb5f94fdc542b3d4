"""TLS by the standard library, in the shape of the pyOpenSSL connection that mitmproxy drives.

It costs a fraction of pyOpenSSL's time per event, can be set up before a client needs it, and
verifies servers with the same context as pitap's own calls.
"""

import ssl
from contextlib import suppress
from pathlib import Path

from OpenSSL import SSL

_RECORD = 16384
# A large body is encrypted and sent a slice at a time, so that the peer can start on it at once.
_SLICE = 16 * _RECORD


def server_context(leaf: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(leaf)
    # HTTP/2 in mitmproxy has no back-pressure, and loses an answer in flight to a graceful GOAWAY.
    context.set_alpn_protocols(["http/1.1"])
    context.num_tickets = 0
    return context


class Tls:
    def __init__(self, context: ssl.SSLContext, host: str | None = None) -> None:
        """With a host, this is the client's side."""
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._ssl = context.wrap_bio(self._incoming, self._outgoing, host is None, host)
        self._held = b""
        self._unsent = memoryview(b"")
        self._already_read = 0
        self.closed = False

    def handshake(self, data: bytes = b"") -> bool:
        """Whether it is done. Send `output()` either way."""
        self._incoming.write(data)
        try:
            self._ssl.do_handshake()
        except ssl.SSLWantReadError:
            return False
        return True

    def output(self) -> bytes:
        return self._outgoing.read()

    def decrypt(self, data: bytes = b"") -> bytes:
        incoming, read = self._incoming, self._ssl.read
        incoming.write(data)
        pieces = []
        try:
            while incoming.pending and not self.closed:
                pieces.append(piece := read(_RECORD))
                self.closed = not piece
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLError:
            self.closed = True
        return b"".join(pieces)

    def encrypt(self, data: bytes) -> bytes:
        self._ssl.write(data)
        return self._outgoing.read()

    def release(self) -> None:
        """Free an ended session's buffers: mitmproxy's layers keep this object until a collection."""
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._ssl = self._ssl.context.wrap_bio(
            self._incoming, self._outgoing, self._ssl.server_side, self._ssl.server_hostname
        )
        self.closed = True

    def put_back(self, ciphertext: bytes, plaintext: bytes) -> None:
        """Undo `decrypt`: the same ciphertext will come again, through `bio_write`."""
        self._already_read += len(ciphertext)
        self._held += plaintext

    # What follows is the interface that mitmproxy's TLS layer calls.

    def bio_write(self, data: bytes) -> None:
        skipped = min(self._already_read, len(data))
        self._already_read -= skipped
        self._incoming.write(data[skipped:])

    def bio_read(self, _size: int) -> bytes:
        if self._unsent:
            piece, self._unsent = self._unsent[:_SLICE], self._unsent[_SLICE:] or memoryview(b"")
            # The peer has gone; mitmproxy hears of that from the socket.
            with suppress(ssl.SSLError):
                self._ssl.write(piece)
        if data := self._outgoing.read():
            return data
        raise SSL.WantReadError

    def do_handshake(self) -> None:
        try:
            done = self.handshake()
        except ssl.SSLError as error:
            raise SSL.Error(error.reason) from None
        if not done:
            raise SSL.WantReadError

    def recv(self, _size: int) -> bytes:
        data, self._held = self._held + self.decrypt(), b""
        if data:
            return data
        raise SSL.ZeroReturnError if self.closed else SSL.WantReadError

    def sendall(self, data: bytes) -> None:
        """mitmproxy then calls `bio_read` until nothing is left."""
        self._unsent = memoryview(data)

    def get_shutdown(self) -> int:
        return SSL.RECEIVED_SHUTDOWN if self.closed else 0

    def get_alpn_proto_negotiated(self) -> bytes:
        return (self._ssl.selected_alpn_protocol() or "").encode()

    def get_cipher_name(self) -> str | None:
        return (self._ssl.cipher() or [None])[0]

    def get_protocol_version_name(self) -> str | None:
        return self._ssl.version()

    def get_peer_cert_chain(self) -> None:
        return None

    def get_peer_certificate(self) -> None:
        return None
