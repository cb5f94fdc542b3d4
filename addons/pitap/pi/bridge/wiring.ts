// Sends a process through pitap when no pitap command started it. See wire/wiring.py.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import http from "node:http";
import tls from "node:tls";
import { promisify } from "node:util";

const COMMAND_TIMEOUT_MS = 30_000;

// pi loads the bridge afresh for every session, but a process is wired once.
const state = ((globalThis as any)[Symbol.for("pitap")] ??= {}) as { wired?: true };

/** Run the command that starts the daemon, and take on the variables that it prints. */
export async function wire([program, ...args]: string[]): Promise<void> {
  if (state.wired) return;
  const { stdout } = await promisify(execFile)(program, args, { timeout: COMMAND_TIMEOUT_MS });
  const variables = JSON.parse(stdout);
  // Node reads NODE_EXTRA_CA_CERTS only as it starts.
  const extra = readFileSync(variables.NODE_EXTRA_CA_CERTS, "utf8").match(/-----BEGIN[^]+?-----END.+/g) ?? [];
  tls.setDefaultCACertificates([...tls.getCACertificates(), ...extra]);
  Object.assign(process.env, variables);
  useVariables();
}

/** Make the process's requests follow the variables that it has now. */
export function useVariables(): void {
  state.wired = true;
  // pi's own program builds its HTTP client from them after it has loaded extensions. Its SDK builds none.
  if (/^pi(-rpc)?$/.test(process.title)) return;
  http.setGlobalProxyFromEnv?.({ HTTPS_PROXY: process.env.HTTPS_PROXY, NO_PROXY: process.env.NO_PROXY });
}
