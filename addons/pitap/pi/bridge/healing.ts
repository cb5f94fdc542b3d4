// Makes sure of the daemon before a request, and starts it if need be. It needs nothing of pi's.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { type Grounds, groundsOnDisk, mayHoldStop, type Policy } from "./policy.ts";

/** See store/daemon_file.py. */
export type DaemonInfo = { pid: number; proxy_port: number; proxy_password: string; control_port: number; token: string };
/** What the start command prints when it fails. See cli/for_pi.py. */
type Failure = { error: string } & Partial<Grounds>;
/** How a request for OpenAI goes: through the daemon, as if there were no pitap, or not at all. */
export type Way = "daemon" | "direct" | "blocked";

// A daemon that is slower is looked at by the start command, which wakes or replaces it.
const ANSWER_MS = 1_000;
const START_MS = 45_000;
const RETRY_MS = 30_000;
const ATTEMPTS = 3;

/** Throws if the daemon has ended: whoever has its port then must not be taken for it. */
export function readDaemonFile(file: string): DaemonInfo {
  const info: DaemonInfo = JSON.parse(readFileSync(file, "utf8"));
  process.kill(info.pid, 0);
  return info;
}

/**
 * This process's one healer, if it has been told how to start the daemon. pi loads the bridge afresh for every session.
 * `installed` is the command in the file that `pitap install` wrote, which ends in `install --variables=HOME`.
 */
export function healerOf(daemonFile: string, installed?: string[]): Healer | undefined {
  const given = process.env.PITAP_START_COMMAND;
  const forHome = installed?.at(-1)?.replace("--variables", "--for-pi");
  const startCommand = given ? JSON.parse(given) : installed?.toSpliced(-2, 2, "start", forHome!);
  if (!startCommand) return undefined;
  return ((globalThis as any)[Symbol.for("pitap.healer")] ??= new Healer(daemonFile, startCommand));
}

export class Healer {
  way: Way = "daemon";
  /** The daemon that answered last. */
  daemon?: DaemonInfo;
  /** A proxy URL from the start command, for a pi that began without one. */
  proxy?: string;
  /** Why the daemon cannot start. */
  reason = "";
  /** Each is called when `way` has changed. */
  readonly listeners = new Set<() => void>();
  readonly daemonFile: string;
  private startCommand: string[];
  private policy?: Policy;
  private starting?: Promise<boolean>;
  private failure?: { at: number; files: string[]; stamp: string };

  constructor(daemonFile: string, startCommand: string[]) {
    this.daemonFile = daemonFile;
    this.startCommand = startCommand;
  }

  /** Whether requests to this host are the daemon's business. Until it has said which are, all are. */
  intercepts(host: string): boolean {
    const name = `.${host.toLowerCase().replace(/\.$/, "")}`;
    return this.policy?.hosts.some((known) => name.endsWith(`.${known}`)) ?? true;
  }

  /** Whether the user has named this server in `proxy.gateways`. */
  isGateway({ host }: URL): boolean {
    return this.policy?.gateways?.includes(host.replace(/:(80|443)$/, "")) ?? false;
  }

  /** Get ready for a request, and say how it is to go. A daemon that says yes stays for it. */
  async ensure(): Promise<Way> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      if (await this.answers(true)) break;
      if (this.staysDirect() || !(await this.start())) break;
    }
    return this.way;
  }

  /** Whether the daemon answers promptly, and is not stopping. */
  async answers(announcesRequest = false): Promise<boolean> {
    try {
      const daemon = readDaemonFile(this.daemonFile);
      const response = await post(daemon, "/ready", { folder: process.cwd(), announce: announcesRequest });
      const answer = (await json(response)) as { ready?: boolean; policy?: Policy; exit_code?: number };
      // The first release has no such route, and says so in its own way.
      const isFirstRelease = response.statusCode === 404 && answer.exit_code === 1;
      if (!answer.ready && !isFirstRelease) return false;
      this.daemon = daemon;
      this.policy = answer.policy ?? this.policy;
      this.take("daemon");
      return true;
    } catch {
      return false;
    }
  }

  /** Start the daemon, or wake or replace it. Returns whether one runs. */
  start(): Promise<boolean> {
    return (this.starting ??= this.runStartCommand().finally(() => (this.starting = undefined)));
  }

  /** A start that has failed is tried again in the background, unless the settings may now forbid going direct. */
  private staysDirect(): boolean {
    if (this.way !== "direct" || !this.failure) return false;
    if (this.failure.stamp !== stampOf(this.failure.files)) return false;
    if (performance.now() - this.failure.at > RETRY_MS) void this.start();
    return true;
  }

  private async runStartCommand(): Promise<boolean> {
    const [program, ...args] = this.startCommand;
    let failure: Failure;
    try {
      const { stdout } = await promisify(execFile)(program, args, { timeout: START_MS, windowsHide: true });
      const printed = JSON.parse(stdout);
      this.proxy ??= printed.proxy;
      if (printed.proxy) return true;
      failure = printed;
    } catch (error: any) {
      const lastWords = error.stderr?.trim().split("\n").at(-1);
      failure = { error: lastWords || error.message, ...groundsOnDisk(this.daemonFile) };
    }
    const files = failure.files ?? [];
    this.failure = { at: performance.now(), files, stamp: stampOf(files) };
    this.policy = failure.policy ?? this.policy;
    this.reason = failure.error;
    this.take(this.mayGoDirect(files) ? "direct" : "blocked");
    return false;
  }

  private mayGoDirect(files: string[]): boolean {
    // With no word of the settings, a pi that pitap has wired stays so. Any other must outlive pitap's removal.
    if (!this.policy) return !process.env.PITAP_SAVED_ENV;
    return this.policy.mayGoDirect ?? !files.some(mayHoldStop);
  }

  private take(way: Way): void {
    if (way === this.way) return;
    this.way = way;
    for (const listener of this.listeners) listener();
  }
}

async function post(daemon: DaemonInfo, path: string, body: object) {
  const headers = { Authorization: `Bearer ${daemon.token}`, "Content-Type": "application/json" };
  const target = { host: "127.0.0.1", port: daemon.control_port, path, agent: false };
  const sent = request({ ...target, method: "POST", headers, signal: AbortSignal.timeout(ANSWER_MS) });
  sent.on("error", () => {}).end(JSON.stringify(body));
  const [response] = await once(sent, "response");
  return response;
}

function stampOf(files: string[]): string {
  try {
    return files.map((file) => statSync(file, { throwIfNoEntry: false })?.ctimeMs).join();
  } catch {
    return "";
  }
}
