// pitap's extension for pi. It only relays: the daemon decides what to register, draw and do.
import * as agent from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { shieldChildren } from "./children.ts";
import { classifierHandlers } from "./classifiers.ts";
import { relayCompaction } from "./compaction.ts";
import { environment, facts, relayEvents } from "./events.ts";
import { successorOf } from "./former_names.ts";
import { type Offer, offerFor, takeOffers } from "./head_start.ts";
import { healerOf } from "./healing.ts";
import { relayLimits } from "./limits.ts";
import { trackLineage } from "./lineage.ts";
import { DOWN, Link } from "./link.ts";
import { addModels, type Fallbacks } from "./models.ts";
import { relayPreview } from "./preview.ts";
import { daemonVariables } from "./routing.ts";
import { Screen } from "./screen.ts";
import { SessionHealing } from "./session_healing.ts";
import { toolHandlers } from "./tools.ts";
import { drawTranscript, type Known } from "./transcript.ts";
import { wire } from "./wiring.ts";

type Installed = { daemonFile: string; command: string[] };

const options = process.argv.slice(2);
const RETRY_MS = 500;
// How long pi may be held up by a daemon that does not answer.
const patience = () => AbortSignal.timeout(10_000);

/** `pitap pi` names the daemon's file in the environment; the file from `pitap install` passes it. */
export default async function bridge(pi: agent.ExtensionAPI, installed?: Installed): Promise<void> {
  const daemonFile = installed?.daemonFile ?? process.env.PITAP_DAEMON_FILE;
  if (!daemonFile || (installed && process.env.PITAP_DAEMON_FILE)) return;
  // The healer meets the same failure, and reports it.
  if (installed) await wire(installed.command).catch(() => {});
  shieldChildren(daemonFile);
  const healer = healerOf(daemonFile, installed?.command);
  const healing = healer && new SessionHealing(pi, healer, attach, (name) => known.tools.includes(name));

  let ctx: agent.ExtensionContext | undefined;
  let screen: Screen | undefined;
  let retry: NodeJS.Timeout | undefined;
  let attachment: Promise<void> | undefined;
  let reason = "startup";
  let fallbacks: Fallbacks | null | undefined;
  let formerNames = new Map<string, string>();
  // With any of these, pi loads without waiting for the daemon.
  const offers = takeOffers(daemonFile);
  let offer: Offer | undefined;
  let catchingUp: Promise<void> | undefined;
  const lineage = trackLineage(pi);
  const known: Known = { tools: [], links: {} };
  // A question goes with the daemon that asked it: a yes must not seem to have been heard.
  const dialogs = {
    select: (title: string, choices: string[], timeout?: number) =>
      ctx!.ui.select(title, choices, { timeout, signal: link.signal }),
    input: (title: string) => ctx!.ui.input(title, undefined, { signal: link.signal }),
  };

  const link: Link = new Link(daemonFile, {
    // Any method of pi's API or of its context, such as `ctx.ui.notify`.
    call(path: string, ...args: unknown[]) {
      const names = path.split(".");
      const method = names.pop()!;
      return names.reduce((owner: any, name) => owner[name], { pi, ctx, screen, dialogs })?.[method](...args);
    },
    keys: (keys, spareKeys) => void (screen && Object.assign(screen, { keys, spareKeys })),
    links: (links) => ((known.links = links), screen?.repaint()),
    entries: (type: string) =>
      ctx!.sessionManager.getBranch().filter((it) => (it.type === "custom" ? it.customType : it.type) === type),
    commands(commands: Record<string, string>) {
      for (const [name, description] of Object.entries(commands)) {
        pi.registerCommand(name, {
          description,
          getArgumentCompletions: (typed) =>
            link.ask<AutocompleteItem[]>("complete", [name, typed], patience()).catch(() => null),
          handler: (text, ctx) => runCommand(name, text, ctx),
        });
      }
      // Makes pi read its list of commands again.
      if (screen) ctx!.ui.addAutocompleteProvider((current) => current);
    },
    formerNames: (names: Record<string, string>) => void (formerNames = new Map(Object.entries(names))),
    ...classifierHandlers(() => ctx!),
    ...toolHandlers(pi, () => link),
    images: (count: number) =>
      ctx!.sessionManager.getBranch()
        .flatMap((entry: any) => (entry.message ?? entry).content ?? [])
        .flatMap((part) => (part.type === "image" ? part.data : []))
        .slice(-count),
  }, lost);

  async function runCommand(name: string, text: string, ctx: agent.ExtensionContext): Promise<void> {
    await catchingUp;
    await healing?.ensure();
    link.tell("facts", facts(ctx));
    await link.ask("command", [name, text]).catch((error) => ctx.ui.notify(error.message, "error"));
  }

  function lost(): void {
    attachment = undefined;
    if (!ctx) return;
    healing?.linkLost();
    screen?.clear();
    screen?.status("pitap", DOWN);
    clearTimeout(retry);
    retry = setTimeout(attach, RETRY_MS).unref();
  }

  async function awaitDaemon(): Promise<void> {
    if (healer && !(await healer.answers()) && healer.way === "daemon") await healer.start();
  }

  /** Join a daemon that was still starting when pi loaded. */
  async function catchUp(): Promise<void> {
    await awaitDaemon();
    await attach();
    addFallbacks();
  }

  function addFallbacks(): void {
    if (ctx && fallbacks) addModels(pi, fallbacks, (id) => ctx!.modelRegistry.getProvider(id));
  }

  async function greet(): Promise<void> {
    link.open();
    await healer?.answers();
    const variables = { ...environment(), ...(healer && (await daemonVariables(healer))) };
    const welcome = await link.ask<Known & { models?: Fallbacks }>("hello", [variables, options], patience());
    [known.tools, known.citation, fallbacks] = [welcome.tools, welcome.citation, welcome.models];
  }

  /** Connect this session to the daemon, unless that is done or under way. */
  async function attach(): Promise<void> {
    if (!ctx) return;
    // The pause lets `attachment` be set before a failure clears it.
    await (attachment ??= Promise.resolve().then(introduceSession));
  }

  async function introduceSession(): Promise<void> {
    try {
      if (!link.isOpen) await greet();
      const { cwd, mode, sessionManager } = ctx!;
      screen?.status("pitap");
      screen?.measure();
      const commands = pi.getCommands().filter(({ source }) => source === "extension");
      const sources = [...commands, ...pi.getAllTools()].map(({ sourceInfo }) => sourceInfo.path);
      const start = { id: sessionManager.getSessionId(), cwd, mode, reason, extensions: [...new Set(sources)] };
      const state = { fast: pi.getFlag("fast") === true, busy: !ctx!.isIdle(), hadHeadStart: Boolean(offer) };
      await link.ask("attach", [{ ...start, ...state, ...lineage }, facts(ctx!)], patience());
      reason = "reconnect";
    } catch {
      if (link.isOpen) link.close();
      else lost();
    }
  }

  // pi refuses to start when two extensions declare a flag, and the ones that pitap replaces have this one.
  if (options.some((word) => /^(--fast(=.*)?|--help|-h)$/.test(word))) {
    pi.registerFlag("fast", { type: "boolean", description: "Use OpenAI's Fast tier in this pi" });
  }
  drawTranscript(pi, link, known, () => screen?.redraw());
  relayEvents(pi, link);
  relayCompaction(pi, link);
  relayPreview(pi, link);
  relayLimits(pi, link);
  pi.on("session_start", async (event, context) => {
    [ctx, reason] = [context, event.reason];
    if (ctx.mode === "tui") screen = new Screen(pi, ctx, link);
    if (offers.length === 0) {
      addFallbacks();
      return attach();
    }
    offer = offerFor(context, offers);
    // Now, so that an extension that limits the active tools as the session starts sees these too.
    for (const tool of offer?.tools ?? []) link.handlers.tool(tool);
    catchingUp = catchUp().catch(() => {});
    if (!offer) await catchingUp;
  });
  pi.on("resources_discover", async () => {
    if (options.includes("--no-skills") || options.includes("-ns")) return { skillPaths: [] };
    return { skillPaths: offer?.skills ?? (await link.ask<string[]>("skills", [], patience()).catch(() => [])) };
  });
  pi.on("session_shutdown", (event) => {
    link.tell("leave", event.reason);
    screen?.clear();
    ctx = screen = undefined;
    clearTimeout(retry);
    link.close();
  });
  pi.on("input", async (event, ctx) => {
    await catchingUp;
    const successor = successorOf(pi, formerNames, event);
    if (successor && !successor.name.startsWith("skill:")) {
      await runCommand(successor.name, successor.text, ctx);
      return { action: "handled" };
    }
    if (!healing || (await healing.beforePrompt(ctx))) {
      // The daemon brings the tools up to date before it answers.
      await link.ask("prompt", [facts(ctx)], patience()).catch(() => {});
    }
    if (!successor) return { action: "continue" };
    return { action: "transform", text: `/${successor.name} ${successor.text}`.trim() };
  });

  // An extension that throws here stops pi.
  try {
    if (offers.length > 0) return void link.handlers.commands(offers[0].commands);
    await awaitDaemon();
    await greet();
    if (!fallbacks?.early) return;
    const runtime = await agent.ModelRuntime.create({ modelsPath: null, refreshOnCreate: false });
    addModels(pi, fallbacks, (id) => runtime.getProvider(id));
  } catch {}
}
