// Registers the daemon's tools, and lets a running one call pi's own. See app/tools/agent.py for the other end.
import type { ExtensionAPI, ExtensionToolContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { DOWN, type Link } from "./link.ts";

/** A tool with `needs` changes files through those tools of pi's, and undoes that itself after Escape. */
export type Tool = Omit<ToolDefinition, "execute"> & { needs?: string[] };
type Call = { ctx: ExtensionToolContext; signal?: AbortSignal };

// After Escape, how long one of pi's tools may take to finish, and how long the daemon may take to undo.
const FINISH_MS = 5_000;
const UNDO_MS = 120_000;
const CUT_SHORT = "Some files may have changed. The next call of this tool undoes that first.";

/** A signal that aborts some time after another one. */
function delayed(signal: AbortSignal | undefined, ms: number): AbortSignal {
  const later = new AbortController();
  signal?.addEventListener("abort", () => setTimeout(() => later.abort(), ms).unref(), { once: true });
  return later.signal;
}

export function toolHandlers(pi: ExtensionAPI, link: () => Link) {
  const calls = new Map<string, Call & { lateSignal: AbortSignal }>();
  const offered = new Set<string>();
  // The tools that the user or an extension had deactivated when they were last on offer.
  const deactivated = new Set<string>();

  function sources(ctx: ExtensionToolContext): Record<string, string> {
    const callable = new Set(ctx.tools.map(({ name }) => name));
    const tools = pi.getAllTools().filter(({ name }) => callable.has(name));
    return Object.fromEntries(
      tools.map(({ name, sourceInfo }) => [name, sourceInfo.source === "builtin" ? "builtin" : sourceInfo.path]),
    );
  }

  function define({ needs = [], ...tool }: Tool): ToolDefinition {
    return {
      ...tool,
      prepareLoadout({ callable }) {
        const usable = needs.every((needed) => callable.some(({ name }) => name === needed));
        return { hiddenDeclarations: usable ? [] : [tool.name] };
      },
      async execute(id, input, signal, onUpdate, ctx) {
        const undoes = needs.length > 0 && link().isOpen;
        const patience = undoes ? delayed(signal, UNDO_MS) : signal;
        calls.set(id, { ctx, signal, lateSignal: delayed(signal, FINISH_MS) });
        try {
          return await link().ask("tool", [tool.name, input, { id, sources: sources(ctx) }], patience, onUpdate);
        } catch (error: any) {
          if (undoes && (error.message === DOWN || patience?.aborted)) throw new Error(`${error.message}. ${CUT_SHORT}`);
          throw error;
        } finally {
          calls.delete(id);
        }
      },
    };
  }

  // pi lists modified files from its record of nested calls, which leaves out large and late ones.
  pi.on("session_before_compact", ({ preparation: { messagesToSummarize, turnPrefixMessages, fileOps } }) => {
    for (const message of [...messagesToSummarize, ...turnPrefixMessages]) {
      if (message.role !== "toolResult" || message.toolName !== "apply_patch") continue;
      for (const { path } of (message.details as any)?.data?.files ?? []) fileOps.edited.add(path);
    }
  });

  return {
    tool(tool: Tool) {
      const before = pi.getActiveTools();
      if (offered.has(tool.name) && before.includes(tool.name)) deactivated.delete(tool.name);
      else if (offered.has(tool.name)) deactivated.add(tool.name);
      if (tool.exposure === "hidden") offered.delete(tool.name);
      else offered.add(tool.name);
      pi.registerTool(define(tool));
      // Registering activates a tool that was hidden, and with `--tools` every tool that is named there.
      const after = pi.getActiveTools();
      const wanted = after.filter((name) => before.includes(name) || (name === tool.name && !deactivated.has(name)));
      if (wanted.length < after.length) pi.setActiveTools(wanted);
    },

    /** The tools that come from extensions, which may have replaced pi's own. */
    extensionTools: () =>
      pi.getAllTools().filter(({ sourceInfo }) => sourceInfo.source !== "builtin").map(({ name }) => name),

    async execute(id: string, name: string, args: unknown, undoing: boolean) {
      const call = calls.get(id);
      if (!call || (call.signal?.aborted && !undoing)) return { isError: true, text: "Interrupted by the user" };
      const signal = undoing ? new AbortController().signal : call.lateSignal;
      const { result, isError } = await call.ctx.executeTool(name, args, { signal });
      return {
        isError,
        text: result.content.find((part) => part.type === "text")?.text,
        image: result.content.find((part) => part.type === "image")?.data,
        truncation: (result.details as { truncation?: object } | undefined)?.truncation,
      };
    },
  };
}
