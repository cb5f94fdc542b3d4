// Finds the session that a fork or a sub-agent comes from, whose tier it inherits. See pi/tiers.py.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

export type Lineage = { parent?: string; forkedFrom?: string };

// Names this process's session to every program that it starts.
const VARIABLE = "PITAP_PARENT_SESSION";

// pi loads the bridge afresh for every session, so what outlasts a session is kept with the process.
const shared = ((globalThis as any)[Symbol.for("pitap.lineage")] ??= { inherited: process.env[VARIABLE] }) as {
  /** The session that started this process. */
  inherited?: string;
  /** The process's own session. Others that start beside it are its sub-agents. */
  current?: string;
  /** The process's own session before that. */
  previous?: string;
};

/** The result is filled in as the session starts. Call this before adding any `session_start` handler that reads it. */
export function trackLineage(pi: ExtensionAPI): Lineage {
  const lineage: Lineage = {};
  let isMain = false;
  pi.on("session_start", ({ reason }, ctx) => {
    isMain = shared.current === undefined || ctx.mode === "tui";
    if (!isMain) {
      lineage.parent = shared.current;
      return;
    }
    // A pi with a terminal is a person's, even in a shell that another pi opened.
    if (ctx.mode !== "tui") lineage.parent = shared.inherited;
    if (reason === "fork") lineage.forkedFrom = shared.previous;
    if (reason === "startup" && process.argv.includes("--fork")) lineage.forkedFrom = sourceOfFork(ctx);
    shared.current = ctx.sessionManager.getSessionId();
    process.env[VARIABLE] = shared.current;
  });
  pi.on("session_shutdown", () => {
    if (!isMain) return;
    shared.previous = shared.current;
    shared.current = undefined;
  });
  return lineage;
}

/** A session's file is named TIME_ID.jsonl. */
function sourceOfFork(ctx: ExtensionContext): string | undefined {
  return ctx.sessionManager.getHeader()?.parentSession?.match(/Z_([^\\/]+)\.jsonl$/)?.[1];
}
