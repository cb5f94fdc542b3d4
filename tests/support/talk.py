"""A client that holds a conversation as pi does, over either transport."""

from websockets.protocol import State

from tests.standin import API_KEY

RECONNECT = ("previous_response_not_found", "websocket_connection_limit_reached")


class Talk:
    """Sends the whole history over SSE, and on a WebSocket only what that socket has not seen."""

    def __init__(self, world, login=API_KEY, transport="sse", **options):
        self.client = world.client(login, **options)
        self.transport = transport
        self.history = []
        self.socket = None
        # The fields, the items and the id of the socket's last response.
        self._last = None

    def say(self, text="hi", **fields):
        return self.send({"role": "user", "content": text}, **fields)

    def send(self, item, **fields):
        """Add an item to the history, and the answer too if it completes."""
        self.history = [*self.history, item]
        if self.transport == "sse":
            answer = self.client.sse(input=self.history, **fields)
        else:
            answer = self._over_websocket(fields)
            if answer.events and answer.events[-1].get("error", {}).get("code") in RECONNECT:
                answer = self._over_websocket(fields)
        if not answer.completed:
            return answer
        self.history += [event["item"] for event in answer.events if event["type"].endswith("item.done")]
        if self.transport == "websocket":
            self._last = (fields, list(self.history), answer.response["id"])
        return answer

    def hang_up(self):
        """Close the WebSocket, as pi does after an error or five idle minutes."""
        if self.socket:
            self.socket.close()
        self.socket = None
        self._last = None

    def _over_websocket(self, fields):
        if not self.socket or self.socket.connection.state is not State.OPEN:
            self.hang_up()
            self.socket = self.client.websocket()
        request = {"input": self.history}
        if self._last:
            last_fields, known, response_id = self._last
            if last_fields == fields and self.history[: len(known)] == known:
                request = {"input": self.history[len(known) :], "previous_response_id": response_id}
        answer = self.socket.turn(**request, **fields)
        if not answer.completed:
            self.hang_up()
        return answer


def routes(standin):
    """How each turn arrived: over `sse`, or on a WebSocket in `full` or as a `delta`."""
    return [_route(turn) for turn in standin.turns]


def _route(turn):
    if turn.transport == "sse":
        return "sse"
    return "delta" if "previous_response_id" in turn.body else "full"
