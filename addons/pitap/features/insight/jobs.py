"""Notes what the reports need beside the turns themselves."""

from pitap.app.hub import Hub
from pitap.features.insight import session_records
from pitap.features.insight.observer import Observer
from pitap.features.insight.prompts import Prompts


def start(hub: Hub) -> None:
    hub.service(Observer).start()
    hub.service(Prompts).start()
    session_records.start(hub)
