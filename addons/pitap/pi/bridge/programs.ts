// Tells from a command line whether it starts a pi, or a program on pi's SDK.
import { readFileSync } from "node:fs";
import module from "node:module";
import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const RUNTIME = /^(node|bun)(\.exe)?$/;
const SCRIPT = /\.[cm]?[jt]s$/;
const PI_SCRIPT = /pi-coding-agent[\\/]dist[\\/].*cli\.js$/;
const SDK = /["']@earendil-works\/pi-coding-agent["']/;

/** Where the options begin, if the words start a pi that has no terminal. */
export function findSubAgent(words: string[]): number | undefined {
  if (!words.some((word) => ["-p", "--print", "--mode"].includes(word))) return;
  const [program, script = ""] = words;
  if (/^pi(\.exe)?$/.test(basename(program))) return 1;
  const isThisPi = script === process.argv[1] && process.title === "pi";
  if (RUNTIME.test(basename(program)) && (isThisPi || PI_SCRIPT.test(script))) return 2;
}

/** Where Node's options begin, if it is to run a script on pi's SDK. A wrapper such as `nice` may come first. */
export function findSdkProgram(words: string[], folder: string): number | undefined {
  // Further on, a bare `node` may be a search pattern, or a program on another machine.
  const isRuntime = (word: string, index: number) =>
    RUNTIME.test(basename(word)) && (index === 0 || word === process.execPath);
  const start = words.findIndex(isRuntime) + 1;
  // In Node's sandbox it could read no file of pitap's.
  if (!start || words.includes("--permission")) return;
  const scripts = words.slice(start).filter((word) => SCRIPT.test(word));
  if (scripts.some((script) => usesSdk(resolve(folder, script)))) return start;
}

/** Whether the script, or the package that it belongs to, names the SDK. */
function usesSdk(script: string): boolean {
  try {
    if (SDK.test(readFileSync(script, "utf8"))) return true;
    const manifest = module.findPackageJSON(pathToFileURL(script));
    return manifest !== undefined && SDK.test(readFileSync(manifest, "utf8"));
  } catch {
    // Not every word that looks like a script is one.
    return false;
  }
}
