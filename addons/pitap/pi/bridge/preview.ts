// Shows the daemon the request that pi would make of the conversation so far. Nothing is sent.
import * as agent from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";

export function relayPreview(pi: agent.ExtensionAPI, link: Link): void {
  pi.on("session_start", (_, ctx) => {
    link.handlers.preview = async () => {
      const { model, modelRegistry, sessionManager, thinkingLevel } = ctx;
      const { entries } = sessionManager.buildSessionProjection();
      const messages = agent.convertToLlm(entries.flatMap((entry) => entry.messages));
      let body: string | undefined;
      const stream = modelRegistry.streamSimple(model!, { messages }, {
        sessionId: sessionManager.getSessionId(),
        reasoning: thinkingLevel === "off" ? undefined : thinkingLevel,
        onPayload(payload) {
          body = JSON.stringify(payload);
          throw new Error("This request is only a preview.");
        },
      });
      await stream.result();
      return body;
    };
  });
}
