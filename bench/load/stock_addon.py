"""The baseline: the tier edit as anyone would first write it for mitmdump."""

import json


def _with_tier(content):
    return json.dumps(json.loads(content) | {"service_tier": "priority"}).encode()


def request(flow):
    if flow.request.method == "POST":
        flow.request.content = _with_tier(flow.request.content)


def responseheaders(flow):
    flow.response.stream = flow.response.status_code != 101


def websocket_message(flow):
    message = flow.websocket.messages[-1]
    if message.from_client:
        message.content = _with_tier(message.content)
