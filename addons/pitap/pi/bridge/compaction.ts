// Lets the daemon answer pi's compaction hook, with pi's own login and serialisation at its disposal.
import * as agent from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";

export function relayCompaction(pi: agent.ExtensionAPI, link: Link): void {
  pi.on("session_before_compact", async ({ preparation, branchEntries, customInstructions, reason, signal }, ctx) => {
    const { model, modelRegistry: registry, sessionManager: session, thinkingLevel } = ctx;
    const { firstKeptEntryId, tokensBefore, isSplitTurn, fileOps } = preparation;

    link.handlers.summarize = () => {
      // pi carries these lists forward only from compactions that no hook made.
      const files = (branchEntries.findLast(({ type }) => type === "compaction") as any)?.details;
      for (const path of files?.readFiles ?? []) fileOps.read.add(path);
      for (const path of files?.modifiedFiles ?? []) fileOps.edited.add(path);
      const stream = registry.streamSimple.bind(registry);
      return agent.compact(preparation, model!, undefined, {}, customInstructions, signal, thinkingLevel, stream);
    };
    // Sends the messages that pi is about to drop, as a turn would, with more input items after them.
    link.handlers.resend = async (items: unknown[], headers: Record<string, string>) => {
      const { entries } = session.buildSessionProjection();
      const kept = entries.findIndex(({ sourceEntry }) => sourceEntry.id === firstKeptEntryId);
      const messages = agent.convertToLlm(entries.slice(0, kept).flatMap((entry) => entry.messages));
      const stream = registry.streamSimple(model!, { messages }, {
        signal,
        headers,
        transport: "sse",
        maxRetries: 0,
        sessionId: session.getSessionId(),
        reasoning: thinkingLevel === "off" ? undefined : thinkingLevel,
        onPayload: (body: any) => ({ ...body, input: [...body.input, ...items] }),
      });
      const { errorMessage, usage } = await stream.result();
      return { error: errorMessage, usage };
    };

    const request = { firstKeptEntryId, tokensBefore, isSplitTurn, reason, instructions: customInstructions };
    const compaction = await link.ask<agent.CompactionResult | null>("compact", [request], signal).catch(() => null);
    return compaction ? { compaction } : undefined;
  });
}
