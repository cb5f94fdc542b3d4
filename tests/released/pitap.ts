// Written by `pitap install`; `pitap uninstall` removes it.
export default async function (pi) {
  // pi must still start after pitap itself has been removed.
  const bridge = await import("/opt/pitap/pi/bridge/pitap.ts").catch(() =>
    console.error("pitap has moved or is gone. Run `pitap install`, or delete extensions/pitap.ts."));
  await bridge?.default(pi, {"daemonFile": "/home/user/.pitap/daemon.json", "command": ["/opt/venv/bin/python", "-P", "-m", "pitap", "install", "--variables=/home/user/.pitap"]});
}
