// Chooses the variables of each program that pi starts: pitap's for another pi, and the user's own for the rest.
//
// The user's cannot simply be put back in `process.env`, from which pi rebuilds its HTTP client. And no hook of
// pi's covers the bash tool, `!` commands, MCP servers and extensions alike, so this wraps Node's own functions.
import childProcess from "node:child_process";
import { randomBytes } from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { findSdkProgram, findSubAgent } from "./programs.ts";

type Variables = Record<string, string | undefined>;
type Launch = { words: string[]; variables: Variables };
type Adjust = (launch: Launch, folder: string) => Launch;

const BRIDGE = fileURLToPath(new URL("pitap.ts", import.meta.url));
const PRELOAD = new URL("preload.mjs", import.meta.url).href;
const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy"];
// See store/shim.py.
const SHIM_FOLDER = "pitap-shim";

// pi loads the bridge afresh for every session, but Node's functions are wrapped once.
const state = ((globalThis as any)[Symbol.for("pitap")] ??= {}) as { shielded?: true };

/** From now on, adjust every program that this process starts. */
export function shieldChildren(daemonFile: string): void {
  if (state.shielded || !process.env.PITAP_SAVED_ENV) return;
  state.shielded = true;
  const saved = JSON.parse(process.env.PITAP_SAVED_ENV);
  const adjust: Adjust = (launch, folder) => {
    const agent = asAgent(launch, folder, daemonFile);
    if (agent) return agent;
    return { words: launch.words, variables: withShim(usersOwn(launch.variables, saved), daemonFile) };
  };
  wrapSpawn(adjust);
  wrapBlockingCalls(adjust);
}

/** A pi, or a program on its SDK, keeps the proxy, and gets the code that shields its children in turn. */
function asAgent(launch: Launch, folder: string, daemonFile: string): Launch | undefined {
  const { words } = launch;
  const inherits = (name: string) => launch.variables[name] === process.env[name];
  if (!["PITAP_SAVED_ENV", ...PROXY_VARIABLES].every(inherits)) return;
  const variables: Variables = { ...launch.variables, PITAP_DAEMON_FILE: daemonFile };

  const piOptions = findSubAgent(words);
  if (piOptions) {
    // The proxy tells by the launch in its user name whose summary a request is.
    const mark = randomBytes(4).toString("hex");
    for (const name of PROXY_VARIABLES) variables[name] = variables[name]?.replace(/(?<=^http:\/\/pitap\.)\w+/, mark);
    return { words: words.toSpliced(piOptions, 0, "-e", BRIDGE), variables };
  }
  // It may load no extension, so it keeps this launch, by which the proxy finds its parent.
  const nodeOptions = findSdkProgram(words, folder);
  if (nodeOptions) return { words: words.toSpliced(nodeOptions, 0, "--import", PRELOAD), variables };
}

/** Undo pitap's changes. A value that the caller chose for its child stays. */
function usersOwn(variables: Variables, saved: Record<string, string | null>): Variables {
  const own = { ...variables };
  for (const [name, before] of Object.entries({ ...saved, PITAP_SAVED_ENV: null, PITAP_DAEMON_FILE: null })) {
    if (name in own && own[name] === process.env[name]) own[name] = before ?? undefined;
  }
  return own;
}

/** Make `pi` in a shell command mean `pitap pi`. */
function withShim(variables: Variables, daemonFile: string): Variables {
  const shim = join(dirname(daemonFile), SHIM_FOLDER);
  // Windows spells it Path.
  const name = Object.keys(variables).find((name) => name.toUpperCase() === "PATH") ?? "PATH";
  const path = variables[name];
  if (!path || path.split(delimiter).includes(shim)) return variables;
  return { ...variables, [name]: shim + delimiter + path };
}

/** `spawn`, `exec`, `execFile` and `fork` all end in this method. */
function wrapSpawn(adjust: Adjust): void {
  const prototype = childProcess.ChildProcess.prototype as any;
  const spawn = prototype.spawn;
  prototype.spawn = function (options: { args: string[]; cwd?: string; envPairs?: string[]; env?: Variables }) {
    // Bun has no pairs here. It reads them only when its own copy, kept under a symbol, is left out.
    const given = options.envPairs ? fromPairs(options.envPairs) : variablesOf(options);
    const { words, variables } = adjust({ words: options.args, variables: given }, folderOf(options));
    const changed: any = { ...options, args: words, envPairs: toPairs(variables) };
    for (const key of Object.getOwnPropertySymbols(changed)) {
      if (key.description === "bunEnv") delete changed[key];
    }
    return spawn.call(this, changed);
  };
}

/** Each takes a program or a command, then perhaps arguments, then perhaps options. */
function wrapBlockingCalls(adjust: Adjust): void {
  for (const name of ["spawnSync", "execFileSync", "execSync"] as const) {
    const original = childProcess[name] as (...parameters: unknown[]) => unknown;
    (childProcess as any)[name] = (program: string, ...rest: any[]) => {
      const args = rest.find(Array.isArray) ?? [];
      const options = rest.find((parameter) => parameter && !Array.isArray(parameter)) ?? {};
      const isShell = name === "execSync" || options.shell;
      // What a shell will run cannot be told from its words.
      const given = isShell ? ["sh"] : [program, ...args].map(String);
      const { words, variables } = adjust({ words: given, variables: variablesOf(options) }, folderOf(options));
      const changed = { ...options, env: variables };
      if (name === "execSync") return original(program, changed);
      return original(program, isShell ? args : words.slice(1), changed);
    };
  }
  syncBuiltinESMExports();
}

/** Node also passes on the variables that the object inherits. */
function variablesOf({ env }: { env?: Variables }): Variables {
  const source = env ?? process.env;
  const variables: Variables = {};
  for (const name in source) variables[name] = source[name];
  return variables;
}

function folderOf({ cwd }: { cwd?: string | URL }): string {
  return cwd instanceof URL ? fileURLToPath(cwd) : String(cwd || ".");
}

function fromPairs(pairs: string[]): Variables {
  // On Windows a name may start with an equals sign.
  return Object.fromEntries(pairs.map((pair) => pair.split(/(?<!^)=(.*)/s, 2)));
}

function toPairs(variables: Variables): string[] {
  return Object.entries(variables).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
}
