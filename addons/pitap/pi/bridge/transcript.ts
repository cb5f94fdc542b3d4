// Puts the daemon's cards, notes and citation links into pi's transcript.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Box, type Component, Image, replaceControlCharacters, Text, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { textOf } from "./events.ts";
import type { Link } from "./link.ts";
import { component } from "./screen.ts";

export type Known = { tools: string[]; citation?: string; links: Record<string, string> };

// A full reset would also end the background of pi's box.
const keepBackground = (line: string) => line.replaceAll("\x1b[0m", "\x1b[22;23;24;29;39m");
const harmless = (text: string) => text.split("\n").map(replaceControlCharacters);

export function drawTranscript(pi: ExtensionAPI, link: Link, known: Known, redraw: () => void): void {
  /** Lines that the daemon draws for the width in use. Until they arrive, or without a daemon, plain text. */
  function card(method: string, subject: unknown[], plain: string): Component {
    let lines = harmless(plain.slice(0, 1000)).slice(0, 10);
    let fitted = lines;
    let askedAt: number | undefined;
    let asking: AbortController | undefined;
    const refit = () =>
      (fitted = lines.flatMap((line) => wrapTextWithAnsi(line, askedAt!)).map(keepBackground));
    const arrived = (drawn: string[]) => ((lines = drawn), refit(), redraw());
    return component((width) => {
      if (askedAt === width) return fitted;
      askedAt = width;
      asking?.abort();
      asking = new AbortController();
      link.ask<string[]>(method, [...subject, width], asking.signal).then(arrived, () => {});
      return refit();
    });
  }

  /** pi asks for a row's components again at every change of the row, so each is kept with its subject. */
  function kept(state: any, method: string, subject: unknown[], plain: string): Component {
    const key = JSON.stringify(subject);
    if (state[method]?.key !== key) state[method] = { key, card: card(method, subject, plain) };
    return state[method].card;
  }

  pi.registerToolRenderer((name, next) => {
    const own = next();
    if (own?.renderResult || !known.tools.includes(name)) return own;
    return {
      renderCall: (input, _, { state, argsComplete, isPartial }) =>
        kept(state, "heading", [name, argsComplete || !isPartial ? input : {}], name),
      renderResult: ({ content, details }, { expanded, isPartial }, _, { state }) =>
        isPartial || details?.data === undefined
          ? new Text(harmless(textOf(content)).join("\n"), 0, 0)
          : kept(state, "card", [name, details.data, expanded], textOf(content)),
    };
  });
  // The result of a tool that the user ran with a command.
  pi.registerMessageRenderer<{ tool: string; data: unknown }>("pitap-result", ({ content, details }, view, theme) => {
    const box = new Box(1, 0);
    const fallbackColor = (text: string) => theme.fg("dim", text);
    box.addChild(card("card", [details!.tool, details!.data, view.expanded], textOf(content)));
    for (const part of typeof content === "string" || pi.getSettings().terminal?.showImages === false ? [] : content) {
      if (part.type === "image") box.addChild(new Image(part.data, part.mimeType, { fallbackColor }));
    }
    return box;
  });
  pi.registerEntryRenderer<string>("pitap-note", ({ data }) => new Text(data, 1, 0));
  // pi cannot wait for the daemon here, so it has sent the pattern and the finished links.
  pi.registerMarkdownTransformer((markdown, { isStreaming }) => {
    if (!known.citation || !markdown.includes("\ue200")) return markdown;
    return markdown.replace(new RegExp(known.citation, "g"), (all, code, refs?: string) => {
      if (!refs) return code || !isStreaming ? all : "";
      return [...new Set(refs.split("\ue202").slice(1).map((ref) => known.links[ref] ?? `[${ref}]`))].join(" ");
    });
  }, { messageTypes: ["assistant", "assistant-thinking"] });
}
