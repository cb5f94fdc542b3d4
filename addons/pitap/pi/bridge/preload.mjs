// Runs first in a program on pi's SDK that a pi has started, such as a background sub-agent. See children.ts.
const daemonFile = process.env.PITAP_DAEMON_FILE;
// The variable says that the bridge is on pi's command line. Without it, one that is installed will load.
delete process.env.PITAP_DAEMON_FILE;

if (daemonFile) {
  try {
    const { shieldChildren } = await import("./children.ts");
    const { useVariables } = await import("./wiring.ts");
    const { healerOf } = await import("./healing.ts");
    const { route } = await import("./routing.ts");
    shieldChildren(daemonFile);
    useVariables();
    const healer = healerOf(daemonFile);
    if (healer) route(healer);
  } catch (error) {
    console.error(`This program may not go through pitap. ${error.message}`);
  }
}
