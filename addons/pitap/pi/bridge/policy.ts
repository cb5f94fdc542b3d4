// Which requests need the daemon, and whether they may do without it. See pi/policy.py. It needs nothing of pi's.
import { existsSync, lstatSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

/** `mayGoDirect` is null when the settings could not be used. */
export type Policy = { hosts: string[]; mayGoDirect: boolean | null; gateways?: string[] };
/** A policy, and the settings files that it depends on. */
export type Grounds = { policy: Policy; files: string[] };

const LARGEST_SETTINGS = 2 ** 20;

/** What the last daemon left for the day that Python no longer runs. */
export function groundsOnDisk(daemonFile: string): Grounds | undefined {
  try {
    const left = JSON.parse(readFileSync(join(dirname(daemonFile), "policy.json"), "utf8"));
    const inProjects = withParents(process.cwd()).map((folder) => join(folder, left.projectSettings));
    return { policy: left.policy, files: [left.settings, inProjects.find(isThere) ?? inProjects[0]] };
  } catch {
    return undefined;
  }
}

/** Settings that cannot be used count as a budget stop if they may hold one. */
export function mayHoldStop(file: string): boolean {
  if (!existsSync(file)) return withParents(file).some(isHidden);
  try {
    const found = statSync(file);
    if (!found.isFile() || found.size > LARGEST_SETTINGS) return true;
    // Without its zeros, UTF-16 reads like the rest.
    const text = readFileSync(file, "latin1").replaceAll("\0", "");
    return /budget/i.test(text) && /stop/i.test(text);
  } catch {
    return true;
  }
}

/** Whether something may be there that cannot be seen: behind a broken link, or in a closed folder. */
function isHidden(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined && !existsSync(path);
  } catch {
    return true;
  }
}

function isThere(path: string): boolean {
  try {
    lstatSync(path);
    return true;
  } catch {
    return false;
  }
}

function withParents(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [path] : [path, ...withParents(parent)];
}
