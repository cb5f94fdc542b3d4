// Finds the pitap that the pi package uses: the one on PATH, or else its own, which is set up if need be.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const IS_WINDOWS = process.platform === "win32";

/** Where that pitap's bridge is, and what to pass to it. See cli/commands/install.py. */
export async function findPitap() {
  const onPath = searchPath();
  // One that is broken, or too old to describe itself, is as good as none.
  const found = onPath && (await describe(onPath, "ignore").catch(() => undefined));
  if (found) return found;
  if (IS_WINDOWS) throw new Error(`On Windows, install it yourself: uv tool install "${ROOT}[mcp]"`);
  await run("bash", [join(ROOT, "scripts", "setup")], "inherit");
  return describe(join(ROOT, ".venv", "bin", "pitap"), "inherit");
}

/** A relative folder is left out, because it would be the project's. */
function searchPath() {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, IS_WINDOWS ? "pitap.exe" : "pitap")).find(existsSync);
}

async function describe(program, stderr) {
  return JSON.parse(await run(program, ["install", "--describe"], stderr));
}

/** Returns the program's output. Standard input and output stay pi's, which may be speaking JSON on them. */
async function run(program, args, stderr) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", stderr] });
  const [output, [status]] = await Promise.all([text(child.stdout), once(child, "close")]);
  if (status !== 0) throw new Error("It could not be set up; the cause is above.");
  return output;
}
