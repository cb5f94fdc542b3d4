// Lets pi open while its daemon is still starting, with what an earlier session was given. See pi/head_start.py.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { facts } from "./events.ts";
import type { Tool } from "./tools.ts";

export type Offer = {
  provider?: string;
  model?: string;
  oauth: boolean;
  commands: Record<string, string>;
  tools: Tool[];
  skills: string[];
};

/** The offers that are still good, newest first. Only the first session of a launch gets any. */
export function takeOffers(daemonFile: string): Offer[] {
  const wanted = process.env.PITAP_HEAD_START;
  if (!wanted) return [];
  delete process.env.PITAP_HEAD_START;
  try {
    const { fingerprint, offers } = JSON.parse(readFileSync(join(dirname(daemonFile), "head-start.json"), "utf8"));
    return fingerprint === wanted ? offers : [];
  } catch {
    return [];
  }
}

/** The offer for a new session in a terminal. Any other needs the daemon at once, for its prompt or its cards. */
export function offerFor(ctx: ExtensionContext, offers: Offer[]): Offer | undefined {
  if (offers.length === 0 || ctx.mode !== "tui") return undefined;
  if (ctx.sessionManager.getEntries().some(({ type }) => type.endsWith("message"))) return undefined;
  const { provider, model, oauth } = facts(ctx);
  return offers.find((offer) => offer.provider === provider && offer.model === model && offer.oauth === oauth);
}
