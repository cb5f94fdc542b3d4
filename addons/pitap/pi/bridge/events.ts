// Passes on what the agent does, without the bulk. See pi/facts.py for the other end.
import { calculateCost, type Usage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";

// Keys are not among them: the daemon asks pi for one when a call needs it.
const VARIABLES =
  /^((https?|all|no)_proxy|SSL_CERT_FILE|PITAP_SAVED_ENV|NO_COLOR|HOME|CODEX_HOME|PI_CODING_AGENT_DIR|PI_IMAGE_SAVE_DIR|TERM|TERM_PROGRAM|LC_TERMINAL|KITTY_WINDOW_ID|TMUX)$/i;
const BATCH_MS = 100;
const PROMPT_CHARACTERS = 1000;

export const environment = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => VARIABLES.test(name)));

export const textOf = (content: string | { type: string; text?: string }[] = "") =>
  typeof content === "string" ? content : content.flatMap((part) => part.text ?? []).join("\n");

function firstPrompt(ctx: ExtensionContext): string | undefined {
  for (const entry of ctx.sessionManager.getEntries()) {
    if (entry.type !== "message" || entry.message.role !== "user") continue;
    return textOf(entry.message.content).trimStart().slice(0, PROMPT_CHARACTERS).toWellFormed();
  }
}

export function facts(ctx: ExtensionContext) {
  const { model, sessionManager: session } = ctx;
  const totals = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: 0 };
  for (const entry of ctx.mode === "tui" ? session.getEntries() : []) {
    const usage = ((entry.type === "message" ? entry.message : entry) as { usage?: Usage }).usage;
    for (const part of ["input", "output", "cacheRead", "cacheWrite"] as const) totals[part] += usage?.[part] ?? 0;
    totals.cost += usage?.cost?.total ?? 0;
  }
  return {
    name: session.getSessionName(),
    firstPrompt: firstPrompt(ctx),
    provider: model?.provider,
    model: model?.id,
    baseUrl: model?.baseUrl,
    oauth: model && ctx.modelRegistry.isUsingOAuth(model),
    // For a model that it does not know, pi makes up an entry with another model's prices.
    cost: model && ctx.modelRegistry.find(model.provider, model.id)?.cost,
    thinking: model?.reasoning ? ctx.thinkingLevel : undefined,
    context: ctx.getContextUsage(),
    totals,
  };
}

export function relayEvents(pi: ExtensionAPI, link: Link): void {
  let chars = 0;
  let batch: NodeJS.Timeout | undefined;
  let awaitingFirst = false;
  const tell = (type: string, fields: object = {}) =>
    link.tell("event", { ...fields, type, at: performance.now() / 1000 });
  const flush = () => {
    clearTimeout(batch);
    batch = undefined;
    if (chars) tell("content", { chars });
    chars = 0;
  };
  const send = (type: string, fields?: object) => (flush(), tell(type, fields));
  const on = pi.on as (name: string, handler: (event: any, ctx: ExtensionContext) => unknown) => void;

  for (const type of ["agent_start", "agent_end", "agent_settled", "tool_execution_start", "tool_execution_end",
    "after_provider_response", "ui_prompt_start", "ui_prompt_end", "session_before_compact", "session_before_tree",
    "session_compact", "session_compact_failed", "session_tree", "turn_start"]) {
    on(type, ({ toolCallId, isError, aborted, status }) => send(type, { toolCallId, isError, aborted, status }));
  }
  for (const type of ["model_select", "thinking_level_select", "session_info_changed", "turn_end", "agent_settled"]) {
    on(type, (_, ctx) => link.tell("facts", facts(ctx)));
  }
  const aborted = () => send("aborted");
  pi.on("before_provider_request", (_, ctx) => {
    awaitingFirst = true;
    ctx.signal?.addEventListener("abort", aborted, { once: true });
    send("request");
  });
  pi.on("provider_stream_event", ({ data }) => {
    // An error is not the start of an answer. pitap sends one itself when it needs pi to reconnect.
    if ((data as { type?: string } | null)?.type === "error") return;
    if (awaitingFirst) send("first_event");
    awaitingFirst = false;
  });
  pi.on("message_update", ({ assistantMessageEvent: update }) => {
    if (!("delta" in update)) return;
    for (const _ of update.delta) chars++;
    batch ??= setTimeout(flush, BATCH_MS).unref();
  });
  pi.on("message_end", async ({ message }, ctx) => {
    const { role, content, customType, details, stopReason, errorMessage, usage } = message as any;
    if (role === "toolResult" || role === "system") return;
    const ending = { stopReason, errorMessage, outputTokens: usage?.output };
    send("message_end", { role, text: textOf(content), customType, details, ...ending });
    if (message.role !== "assistant") return;
    const model = ctx.modelRegistry.find(message.provider, message.model) ?? ctx.model;
    const cost = await costAtTier(message.usage, model, message.responseId ?? "");
    return cost && { message: { ...message, usage: { ...message.usage, cost } } };
  });
  // A summary's entry is written before any hook sees it, so what it lacks is recorded beside it.
  for (const type of ["session_compact", "session_tree"]) {
    on(type, async (event, ctx) => {
      const usage: Usage | undefined = (event.compactionEntry ?? event.summaryEntry)?.usage;
      const cost = usage && (await costAtTier(usage, ctx.model));
      if (cost && cost.total !== usage.cost.total) {
        const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
        const rest = { ...none, totalTokens: 0, cost: { ...none, total: cost.total - usage.cost.total } };
        pi.appendUsage({ kind: "service_tier", provider: ctx.model!.provider, model: ctx.model!.id, usage: rest });
      }
      link.tell("facts", facts(ctx));
    });
  }

  async function costAtTier(usage: Usage, model: ExtensionContext["model"], responseId?: string) {
    const asked = link.ask<number | null>("price_factor", [responseId], AbortSignal.timeout(2000));
    const factor = await asked.catch(() => null);
    if (!factor || !model) return undefined;
    const cost = calculateCost(model, structuredClone(usage));
    for (const part of ["input", "output", "cacheRead", "cacheWrite", "total"] as const) cost[part] *= factor;
    return cost;
  }
}
