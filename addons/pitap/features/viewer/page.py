"""The few addresses at which pitap's mitmweb differs from a stock one."""

from importlib import resources
from io import BytesIO

from mitmproxy import exceptions, io
from mitmproxy.tools.web import app


class Index(app.IndexHandler):
    """mitmweb's page, with one more style sheet."""

    def get(self) -> None:
        page = self.render_string("../index.html")
        self.finish(page.replace(b"</head>", b'<link rel="stylesheet" href="./pitap.css"></head>'))

    # The form that asks for the token posts here.
    post = get


class Style(app.RequestHandler):
    """Serves pitap's additions to mitmweb's style sheet."""

    def get(self) -> None:
        self.set_header("Content-Type", "text/css")
        self.finish(resources.files(__package__).joinpath("page.css").read_bytes())


class SavedFlows(app.DumpFlows):
    """File > Open adds to the list, where mitmweb would replace it."""

    async def post(self) -> None:
        try:
            self.view.add(list(io.FlowReader(BytesIO(self.filecontents)).stream()))
        except exceptions.FlowReadException:
            raise app.APIError(400, "This is not a file of flows that mitmproxy saved.") from None


class NoReplay(app.RequestHandler):
    """Refuses mitmweb's requests to replay a flow."""

    def post(self) -> None:
        raise app.APIError(403, "pitap's viewer does not send requests.")


HANDLERS = [
    (r"/", Index),
    (r"/pitap\.css", Style),
    (r"/flows/dump", SavedFlows),
    (r"/flows/[^/]+/replay", NoReplay),
]
