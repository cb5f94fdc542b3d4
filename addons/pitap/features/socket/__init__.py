"""One upstream WebSocket for each pi session, on which a turn uploads only its new input."""
