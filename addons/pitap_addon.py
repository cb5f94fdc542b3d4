"""pitap's addons for a stock mitmproxy: `mitmweb -s addons/pitap_addon.py`.

docs/security.md says what this mode does not protect.
"""

from pitap.daemon.serving import start_jobs
from pitap.proxy.script import Pitap

addons = [Pitap(start_jobs)]
