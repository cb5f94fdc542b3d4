"""Notes what the reports need beside the turns themselves."""

from pitap.app.hub import Hub
from pitap.features.insight import session_records
from pitap.features.insight.observer import Observer


def start(hub: Hub) -> None:
    hub.service(Observer).start()
    session_records.start(hub)
