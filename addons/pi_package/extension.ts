// What pi loads after `pi install`. It hands over to the bridge of the pitap that it finds.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";
import { findPitap } from "./find.mjs";

// pi loads this file afresh for every session, but one search serves the process.
const state = ((globalThis as any)[Symbol.for("pitap.package")] ??= {});

export default async function (pi: ExtensionAPI): Promise<void> {
  // With `pitap pi`, or after `pitap install`, pi has the bridge already.
  if (process.env.PITAP_DAEMON_FILE || hasInstalledBridge()) return;
  // An extension that throws stops pi.
  try {
    const { bridge, ...installed } = (state.found ??= await findPitap());
    await (await import(bridge)).default(pi, installed);
  } catch (error: any) {
    console.error(`This pi does not go through pitap. ${error.message}`);
  }
}

/** Whether the file from `pitap install` is there, and its pitap too. See pi/launcher.py. */
function hasInstalledBridge(): boolean {
  try {
    const loader = readFileSync(join(getAgentDir(), "extensions", "pitap.ts"), "utf8");
    return existsSync(JSON.parse(loader.match(/await import\((".+?")\)\.catch/)![1]));
  } catch {
    return false;
  }
}
