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
  const saved: Record<string, string | null> = JSON.parse(process.env.PITAP_SAVED_ENV);
  const own = Object.entries({ ...saved, PITAP_SAVED_ENV: null, PITAP_DAEMON_FILE: null });
  // By name and value, so that a value that the caller chose for its child stays.
  const restored = new Map(
    own.map(([name, was]) => [`${name}=${process.env[name]}`, was === null ? [] : `${name}=${was}`]),
  );
  const prototype = ChildProcess.prototype as any;
  const spawn = prototype.spawn;
  prototype.spawn = function (options: { envPairs?: string[]; env?: object }) {
    // Bun has no pairs here. It reads them only when its own copy, kept under a symbol, is left out.
    const given = Object.entries(options.env ?? process.env).filter(([, value]) => value !== undefined);
    const pairs = options.envPairs ?? given.map(([name, value]) => `${name}=${value}`);
    const changed: any = { ...options, envPairs: pairs.flatMap((pair) => restored.get(pair) ?? pair) };
    for (const key of Object.getOwnPropertySymbols(changed)) if (key.description === "bunEnv") delete changed[key];
    return spawn.call(this, changed);
  };
}
