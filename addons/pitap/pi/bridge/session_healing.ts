// Heals the daemon at the right moments of a pi session, and tells the user what became of it.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { cleanupSessionResources } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Healer, Way } from "./healing.ts";
import { route } from "./routing.ts";

const WATCH_MS = 2_000;
// A daemon that crashes again this soon is left until a request needs it.
const CRASH_GAP_MS = 30_000;
// Their clients do not use pi's dispatcher, and reach any host through the daemon's tunnel.
const OWN_CLIENTS = ["bedrock-converse-stream", "google-vertex"];

export class SessionHealing {
  private healer: Healer;
  private attach: () => Promise<void>;
  private routes: boolean;
  private ctx?: ExtensionContext;
  private crashedAt = -Infinity;
  private told: Way = "daemon";
  private wentDirect = false;

  /** `attach` connects the session to the daemon, unless it is connected. */
  constructor(pi: ExtensionAPI, healer: Healer, attach: () => Promise<void>, isOwnTool: (name: string) => boolean) {
    this.healer = healer;
    this.attach = attach;
    this.routes = route(healer);
    const tell = () => this.tellOfWay();
    let watch: NodeJS.Timeout | undefined;
    pi.on("session_start", (_, ctx) => {
      this.ctx = ctx;
      healer.listeners.add(tell);
      tell();
      watch = setInterval(() => void this.watchTurn(), WATCH_MS).unref();
    });
    pi.on("session_shutdown", () => {
      this.ctx = undefined;
      healer.listeners.delete(tell);
      clearInterval(watch);
    });
    // It runs before every request, retries and summaries included, and before a WebSocket is chosen.
    pi.on("before_provider_headers", (_, ctx) => this.beforeRequest(ctx));
    pi.on("tool_call", async ({ toolName }) => void (isOwnTool(toolName) && (await this.ensure())));
  }

  /** Have a daemon running with this session attached, if one can run. */
  async ensure(): Promise<Way> {
    const way = await this.healer.ensure();
    if (way === "daemon") await this.attach();
    return way;
  }

  /** Whether the daemon can be asked about a prompt. Another provider's prompt never waits for it to start. */
  async beforePrompt(ctx: ExtensionContext): Promise<boolean> {
    if (this.needsDaemon(ctx) && this.healer.way === "daemon") return (await this.ensure()) === "daemon";
    if (!(await this.healer.answers())) return false;
    await this.attach();
    return true;
  }

  /** The link has closed. A daemon that was stopped takes its file with it, and one that crashed does not. */
  linkLost(): void {
    if (performance.now() - this.crashedAt < CRASH_GAP_MS || !this.leftItsFile()) return;
    this.crashedAt = performance.now();
    void this.healer.start().then((runs) => {
      if (!runs || !this.ctx) return;
      if (this.ctx.hasUI) this.ctx.ui.notify("pitap's daemon had stopped, and was started again.", "info");
      return this.attach();
    });
  }

  private leftItsFile(): boolean {
    try {
      return JSON.parse(readFileSync(this.healer.daemonFile, "utf8")).token === this.healer.daemon?.token;
    } catch {
      return false;
    }
  }

  private needsDaemon({ model }: ExtensionContext): boolean {
    if (!model) return false;
    if (!this.routes || OWN_CLIENTS.includes(model.api)) return true;
    const url = URL.parse(model.baseUrl);
    return this.healer.intercepts(url?.hostname ?? "") || (url !== null && this.healer.isGateway(url));
  }

  private async beforeRequest(ctx: ExtensionContext): Promise<void> {
    const { signal } = ctx;
    if (!this.needsDaemon(ctx) || signal?.aborted) return;
    const over = new AbortController();
    const escape = signal ? [once(signal, "abort", { signal: over.signal })] : [];
    await Promise.race([this.ensure(), ...escape]).finally(() => over.abort());
    const { way } = this.healer;
    // pi keeps its WebSocket between turns, and that one would go on round the daemon.
    if (this.wentDirect && way !== "direct") cleanupSessionResources(ctx.sessionManager.getSessionId());
    this.wentDirect = way === "direct";
    if (way !== "blocked" || !this.needsDaemon(ctx)) return;
    this.tell(this.blockedNotice(), "error");
    ctx.abort();
  }

  /** A daemon that hangs in the middle of an answer would hold it until pi's own timeout. */
  private async watchTurn(): Promise<void> {
    if (!this.ctx || this.ctx.isIdle() || !this.leftItsFile() || this.healer.way !== "daemon") return;
    if (!(await this.healer.answers()) && this.leftItsFile()) await this.healer.start();
  }

  private tellOfWay(): void {
    const { way, reason } = this.healer;
    if (way === this.told) return;
    this.told = way;
    if (way === "direct") this.tell(`This pi does not go through pitap until its daemon can start. ${reason}`, "warning");
    if (way === "daemon") this.tell("This pi goes through pitap again.", "info");
  }

  private blockedNotice(): string {
    return `Nothing was sent: pitap cannot start, and a budget stop may apply. ${this.healer.reason}`;
  }

  private tell(text: string, level: "info" | "warning" | "error"): void {
    if (this.ctx?.hasUI) this.ctx.ui.notify(text, level);
    else console.error(text);
  }
}
