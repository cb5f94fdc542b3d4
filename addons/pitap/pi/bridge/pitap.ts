// pitap's extension for pi. It only relays: the daemon decides what to register, draw and do.
import type { Api, Model } from "@earendil-works/pi-ai";
import * as agent from "@earendil-works/pi-coding-agent";
import { type AutocompleteItem, Box, Image, Text } from "@earendil-works/pi-tui";
import { relayCompaction } from "./compaction.ts";
import { environment, facts, relayEvents, textOf } from "./events.ts";
import { DOWN, Link } from "./link.ts";
import { card, harmless, Screen } from "./screen.ts";
import { shieldChildren, wire } from "./wiring.ts";

type Tool = Omit<agent.ToolDefinition, "execute">;
type Fallback = { provider: string; like: [string, string]; model: Partial<Model<Api>> & { id: string } };
type Welcome = { tools: string[]; models: Fallback[]; citation: string };
type Installed = { daemonFile: string; command: string[] };

const RETRY_MS = 500;
// How long pi may be held up by a daemon that does not answer.
const patience = () => AbortSignal.timeout(5000);

/** `pitap pi` names the daemon's file in the environment; the file from `pitap install` passes it. */
export default async function bridge(pi: agent.ExtensionAPI, installed?: Installed): Promise<void> {
  const daemonFile = installed?.daemonFile ?? process.env.PITAP_DAEMON_FILE;
  if (!daemonFile || (installed && process.env.PITAP_DAEMON_FILE)) return;
  if (installed) await wire(installed.command).catch(() => {});
  shieldChildren();

  let ctx: agent.ExtensionContext | undefined;
  let screen: Screen | undefined;
  let retry: NodeJS.Timeout | undefined;
  let reason = "startup";
  let welcome: Welcome | undefined;
  let links: Record<string, string> = {};

  const link: Link = new Link(daemonFile, {
    // Any method of pi's API or of its context, such as `ctx.ui.notify`.
    call(path: string, ...args: unknown[]) {
      const names = path.split(".");
      const method = names.pop()!;
      return names.reduce((owner: any, name) => owner[name], { pi, ctx, screen })?.[method](...args);
    },
    keys: (keys) => screen && (screen.keys = keys),
    links: (known) => ((links = known), screen?.repaint()),
    entries: (type: string) =>
      ctx!.sessionManager.getBranch().filter((entry) => (entry.type === "custom" ? entry.customType : entry.type) === type),
    commands(commands: Record<string, string>) {
      for (const [name, description] of Object.entries(commands)) {
        pi.registerCommand(name, {
          description,
          getArgumentCompletions: (typed) => link.ask<AutocompleteItem[]>("complete", [name, typed], patience()).catch(() => null),
          async handler(text, ctx) {
            link.tell("facts", facts(ctx));
            await link.ask("command", [name, text]).catch((error) => ctx.hasUI && ctx.ui.notify(error.message, "error"));
          },
        });
      }
      // Makes pi read its list of commands again.
      if (screen) ctx!.ui.addAutocompleteProvider((current) => current);
    },
    tool: (tool: Tool) =>
      pi.registerTool({
        ...tool,
        execute: (id, input, signal, onUpdate) => link.ask("tool", [tool.name, input], signal, onUpdate),
      }),
    images: (count: number) =>
      ctx!.sessionManager.getBranch()
        .flatMap((entry: any) => (entry.message ?? entry).content ?? [])
        .flatMap((part) => (part.type === "image" ? part.data : []))
        .slice(-count),
  }, lost);

  function lost(): void {
    if (!ctx) return;
    screen?.clear();
    screen?.status("pitap", DOWN);
    clearTimeout(retry);
    retry = setTimeout(attach, RETRY_MS).unref();
  }

  async function greet(): Promise<Welcome> {
    link.open();
    return (welcome = await link.ask<Welcome>("hello", [environment()], patience()));
  }

  async function attach(): Promise<void> {
    try {
      if (!link.isOpen) await greet();
      const { cwd, mode, sessionManager } = ctx!;
      screen?.status("pitap");
      screen?.measure();
      const start = { id: sessionManager.getSessionId(), cwd, mode, reason, fast: pi.getFlag("fast") === true, busy: !ctx!.isIdle() };
      const others = [...pi.getCommands(), ...pi.getAllTools()].map(({ sourceInfo }) => `${sourceInfo.source} ${sourceInfo.path}`);
      await link.ask("attach", [{ ...start, extensions: [...new Set(others)] }, facts(ctx!)], patience());
      reason = "reconnect";
    } catch {
      if (link.isOpen) link.close();
      else lost();
    }
  }

  /** pi asks for a row's components again at every change of the row, so each is kept with its subject. */
  function kept(state: any, method: string, subject: unknown[], plain: string) {
    const key = JSON.stringify(subject);
    if (state[method]?.key !== key) state[method] = { key, card: card(link, method, subject, plain, () => screen?.redraw()) };
    return state[method].card;
  }

  // pi refuses to start when two extensions declare a flag, and the ones that pitap replaces have this one.
  if (process.argv.some((word) => /^(--fast|--help|-h)$/.test(word))) {
    pi.registerFlag("fast", { type: "boolean", description: "Use OpenAI's Fast tier in this pi" });
  }
  pi.registerEntryRenderer<string>("pitap-note", ({ data }) => new Text(data, 1, 0));
  // The result of a tool that the user ran with a command.
  pi.registerMessageRenderer<{ tool: string; data: unknown }>("pitap-result", ({ content, details }, { expanded }, theme) => {
    const box = new Box(1, 0);
    box.addChild(card(link, "card", [details!.tool, details!.data, expanded], textOf(content), () => screen?.redraw()));
    for (const part of typeof content === "string" || pi.getSettings().terminal?.showImages === false ? [] : content) {
      if (part.type === "image") box.addChild(new Image(part.data, part.mimeType, { fallbackColor: (text) => theme.fg("dim", text) }));
    }
    return box;
  });
  pi.registerToolRenderer((name, next) => {
    const own = next();
    if (own?.renderResult || !welcome?.tools.includes(name)) return own;
    return {
      renderCall: (input, _, row) => kept(row.state, "heading", [name, row.argsComplete || !row.isPartial ? input : {}], name),
      renderResult: ({ content, details }, { expanded, isPartial }, _, row) =>
        isPartial || details?.data === undefined
          ? new Text(harmless(textOf(content)).join("\n"), 0, 0)
          : kept(row.state, "card", [name, details.data, expanded], textOf(content)),
    };
  });
  // pi cannot wait for the daemon here, so this mirrors `resolve` in core/citations.py.
  const cite: agent.MarkdownTransformer = (markdown, { isStreaming }) =>
    !welcome || !markdown.includes("\ue200") ? markdown : markdown.replace(new RegExp(welcome.citation, "g"), (all, code, refs?: string) => {
      if (!refs) return code || !isStreaming ? all : "";
      return [...new Set(refs.split("\ue202").slice(1).map((ref) => links[ref] ?? `[${ref}]`))].join(" ");
    });
  pi.registerMarkdownTransformer(cite, { messageTypes: ["assistant", "assistant-thinking"] });
  relayEvents(pi, link);
  relayCompaction(pi, link);
  pi.on("session_start", async (event, context) => {
    [ctx, reason] = [context, event.reason];
    if (ctx.mode === "tui") screen = new Screen(pi, ctx, link);
    await attach();
  });
  pi.on("resources_discover", async () => {
    const wanted = !process.argv.some((word) => word === "--no-skills" || word === "-ns");
    return { skillPaths: wanted ? await link.ask<string[]>("skills", [], patience()).catch(() => []) : [] };
  });
  pi.on("session_shutdown", (event) => {
    link.tell("leave", event.reason);
    screen?.clear();
    ctx = screen = undefined;
    clearTimeout(retry);
    link.close();
  });
  // The daemon brings the tools up to date before it answers.
  pi.on("input", (_, ctx) => link.ask<void>("prompt", [facts(ctx)], patience()).then(() => {}, () => {}));

  // An extension that throws here stops pi.
  await greet().then(({ models }) => addModels(pi, models)).catch(() => {});
}

/** Wraps pi's own provider, because a list of models would replace pi's and freeze its live catalog. */
async function addModels(pi: agent.ExtensionAPI, fallbacks: Fallback[]): Promise<void> {
  if (!fallbacks.length) return;
  const runtime = await agent.ModelRuntime.create({ modelsPath: null, refreshOnCreate: false });
  for (const [id, wanted] of Map.groupBy(fallbacks, ({ provider }) => provider)) {
    const base = runtime.getProvider(id)!;
    const extra = wanted.flatMap(({ like, model }) => {
      const known = runtime.getModel(...like);
      return known ? [{ ...known, ...model, provider: id }] : [];
    });
    const plus = <T extends { id: string }>(models: readonly T[]) =>
      [...models, ...extra.filter((model) => !models.some(({ id }) => id === model.id))];
    pi.registerProvider({
      ...base,
      getModels: () => plus(base.getModels()),
      getAllModels: () => plus(base.getAllModels?.() ?? base.getModels()),
    });
  }
}
