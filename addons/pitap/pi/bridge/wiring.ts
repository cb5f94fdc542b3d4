// Keeps pitap's proxy variables to pi itself. See core/wiring.py.
import { ChildProcess, execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import tls from "node:tls";
import { promisify } from "node:util";

// pi loads the bridge afresh for every session, but these changes are made once per process.
const done = ((globalThis as any)[Symbol.for("pitap")] ??= {}) as { wired?: true; shielded?: true };

/** For a pi that `pitap pi` did not start. pi builds its HTTP client after it has loaded extensions. */
export async function wire([program, ...args]: string[]): Promise<void> {
  if (done.wired) return;
  const variables = JSON.parse((await promisify(execFile)(program, args, { timeout: 30_000 })).stdout);
  // Node reads NODE_EXTRA_CA_CERTS only as it starts.
  const extra = readFileSync(variables.NODE_EXTRA_CA_CERTS, "utf8").match(/-----BEGIN[^]+?-----END.+/g) ?? [];
  tls.setDefaultCACertificates([...tls.getCACertificates(), ...extra]);
  Object.assign(process.env, variables);
  done.wired = true;
}

/**
 * Start every child with the user's own variables. They cannot be put back in `process.env`, from which
 * pi rebuilds its HTTP client, and no hook of pi's covers the bash tool, `!` commands and MCP servers alike.
 */
export function shieldChildren(): void {
  if (done.shielded || !process.env.PITAP_SAVED_ENV) return;
  done.shielded = true;
  const own: Record<string, string | null> = { ...JSON.parse(process.env.PITAP_SAVED_ENV), PITAP_SAVED_ENV: null, PITAP_DAEMON_FILE: null };
  const restored = new Map(
    Object.entries(own).map(([name, value]) => [`${name}=${process.env[name]}`, value === null ? [] : [`${name}=${value}`]]),
  );
  const prototype = ChildProcess.prototype as unknown as { spawn(options: { envPairs?: string[] }): unknown };
  const spawn = prototype.spawn;
  prototype.spawn = function (options) {
    return spawn.call(this, { ...options, envPairs: options.envPairs?.flatMap((pair) => restored.get(pair) ?? pair) });
  };
}
