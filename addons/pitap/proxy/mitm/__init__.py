"""The only code that knows the layers of mitmproxy. It is used through `flows`, `layers` and `hooks`.

Each module says why mitmproxy's hooks cannot do its job. tests/proxy/test_mitm.py notices when an upgrade
moves something that is built on here.
"""
