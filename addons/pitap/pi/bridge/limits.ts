// Lets the daemon carry a run through a quota or budget limit. See features/limit for the other end.
//
// pi goes on after a failed request only from `agent_before_settle`, where it has no abort signal. So the run is
// continued there at once, and held at the start of its next turn, where Escape and RPC's `abort` reach it.
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";

/** The daemon's record of a limit. It is kept here, so that a wait outlives the daemon. Times are epoch seconds. */
type Limit = { liftsAt: number | null; givesUpAt: number | null; remark: string };

const RETRY_MS = 500;
const DIAGNOSIS_TIMEOUT_MS = 5_000;
// How long a question waits for a daemon that is restarting.
const RESTART_MS = 30_000;

export function relayLimits(pi: ExtensionAPI, link: Link): void {
  // What refused the latest request, and the entries that the failure left in the session.
  let reached: Limit | null = null;
  let failedEntries: string[] = [];
  // The limit that the run was continued from, until a request gets through.
  let continuedFrom: Limit | null = null;
  let isHeld = false;
  const shutdown = new AbortController();

  /** Ask until a daemon answers. Gives null after an abort, or when none has answered by the deadline. */
  async function insist(question: string, limit: Limit, deadline: (lostAt: number) => number, abort?: AbortSignal) {
    const signal = AbortSignal.any([shutdown.signal, ...(abort ? [abort] : [])]);
    let lostAt = 0;
    while (!signal.aborted) {
      const askedAt = Date.now();
      try {
        return await link.ask<Limit | null>("question", [question, limit], signal);
      } catch {
        if (!lostAt || Date.now() - askedAt > RESTART_MS) lostAt = Date.now();
        if (Date.now() >= deadline(lostAt)) break;
        await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
      }
    }
    return null;
  }

  function lendHandlers(ctx: ExtensionContext): void {
    let menu = new AbortController();
    link.handlers.limit_menu = (title: string, choices: string[]) => {
      menu = new AbortController();
      return ctx.ui.select(title, choices, { signal: AbortSignal.any([menu.signal, link.signal]) });
    };
    link.handlers.close_limit_menu = () => menu.abort();
    link.handlers.print_error = (text: string) => console.error(text);
    link.handlers.routes_to = (id: string) =>
      ctx.modelRegistry.getAvailable().filter((model) => model.id === id).map((model) =>
        ({ provider: model.provider, baseUrl: model.baseUrl, oauth: ctx.modelRegistry.isUsingOAuth(model) }));
    link.handlers.use_model = (provider: string, id: string) => {
      const model = ctx.modelRegistry.find(provider, id);
      return model !== undefined && pi.setModel(model);
    };
  }

  pi.on("session_start", (_, ctx) => lendHandlers(ctx));
  pi.on("session_shutdown", () => shutdown.abort());

  pi.on("message_end", async ({ message }, ctx) => {
    if (message.role !== "assistant") return;
    reached = null;
    if (message.stopReason !== "error") {
      continuedFrom = null;
      return;
    }
    const patience = AbortSignal.timeout(DIAGNOSIS_TIMEOUT_MS);
    reached = await link.ask<Limit | null>("question", ["limit.identify", continuedFrom], patience).catch(() => null);
    if (!reached || ctx.mode !== "tui") return;
    return { message: { ...message, errorMessage: `${message.errorMessage}\n${reached.remark}` } };
  });
  pi.on("turn_end", ({ messageEntryId, toolResultEntryIds }) => {
    failedEntries = [messageEntryId, ...toolResultEntryIds];
  });

  // This comes after pi's own retries, and after other extensions have had their chance to take over.
  pi.on("agent_before_settle", async (event) => {
    if (!reached || event.outcome !== "error" || event.continue) return;
    continuedFrom = await insist("limit.decide", reached, (lostAt) => lostAt + RESTART_MS);
    if (!continuedFrom) return;
    isHeld = continuedFrom.givesUpAt !== null;
    // As with pi's own retries, the failed attempt stays in the file and leaves the model's context.
    const omissions = failedEntries.map((targetId) => ({ type: "context_edit" as const, targetId, replacement: null }));
    return { entries: [...event.entries, ...omissions], continue: true };
  });

  pi.on("turn_start", async (_, ctx) => {
    if (!isHeld || !continuedFrom) return;
    const { liftsAt, givesUpAt } = continuedFrom;
    // With no daemon to say otherwise, the limit lifts when it was due to.
    const end = 1000 * Math.min(liftsAt ?? Infinity, givesUpAt!);
    await insist("limit.wait", continuedFrom, (lostAt) => Math.max(end, lostAt + RESTART_MS), ctx.signal);
    isHeld = false;
  });
  pi.on("cache_warming_decision", () => (reached ? { action: "stop" } : undefined));
  pi.on("agent_settled", () => {
    reached = continuedFrom = null;
    isHeld = false;
  });
}
