// Keeps pitap's proxy variables to pi itself. See wire/wiring.py.
import { ChildProcess, execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import tls from "node:tls";
import { fileURLToPath } from "node:url";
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
 * Start every child but a sub-agent with the user's own variables. They cannot be put back in `process.env`, from
 * which pi rebuilds its HTTP client, and no hook of pi's covers the bash tool, `!` commands and MCP servers alike.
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
  prototype.spawn = function (options: { args: string[]; envPairs?: string[]; env?: object }) {
    // Bun has no pairs here. It reads them only when its own copy, kept under a symbol, is left out.
    const given = Object.entries(options.env ?? process.env).filter(([, value]) => value !== undefined);
    const pairs = options.envPairs ?? given.map(([name, value]) => `${name}=${value}`);
    const shielded = { envPairs: pairs.flatMap((pair) => restored.get(pair) ?? pair) };
    const changed: any = { ...options, ...(asSubAgent(options.args, pairs) ?? shielded) };
    for (const key of Object.getOwnPropertySymbols(changed)) if (key.description === "bunEnv") delete changed[key];
    return spawn.call(this, changed);
  };
}

/** A pi that an extension starts for a task keeps the proxy and gets the bridge, which shields its children in turn. */
function asSubAgent(args: string[], pairs: string[]): { args: string[]; envPairs: string[] } | undefined {
  const [program, script = ""] = args;
  const isPiScript = script === process.argv[1] || /pi-coding-agent[\\/]dist[\\/].*cli\.js$/.test(script);
  const words = basename(program) === "pi" ? 1 : /^(node|bun)(\.exe)?$/.test(basename(program)) && isPiScript ? 2 : 0;
  const has = (...flags: string[]) => args.some((word) => flags.includes(word));
  const inherits = (name: string) => pairs.includes(`${name}=${process.env[name]}`);
  if (!words || !has("-p", "--print", "--mode") || has("-ne", "--no-extensions")) return;
  if (!["PITAP_DAEMON_FILE", "PITAP_SAVED_ENV", "HTTPS_PROXY", "https_proxy"].every(inherits)) return;
  // The proxy tells by the launch in its user name whose summary a request is.
  const launch = randomBytes(4).toString("hex");
  return {
    args: args.toSpliced(words, 0, "-e", fileURLToPath(new URL("pitap.ts", import.meta.url))),
    envPairs: pairs.map((pair) => pair.replace(/(?<=^https_proxy=http:\/\/pitap\.)\w+/i, launch)),
  };
}
