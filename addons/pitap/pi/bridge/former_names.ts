// Recognises the commands of the extensions that pitap replaces. The daemon's list is in features/migration/jobs.py.
// They are not registered: pi would rename another extension's command of the same name.
import type { ExtensionAPI, InputEvent } from "@earendil-works/pi-coding-agent";

export type Successor = { name: string; text: string };

/** What a prompt stands for now, if it starts with a former command that nothing in this pi provides. */
export function successorOf(pi: ExtensionAPI, former: Map<string, string>, input: InputEvent): Successor | undefined {
  const [, typed, rest] = /^\/(\S+)(.*)$/s.exec(input.text) ?? [];
  const replacement = former.get(typed);
  if (!replacement || input.source === "extension") return undefined;
  if (pi.getCommands().some(({ name }) => name === typed)) return undefined;
  const [name, ...words] = replacement.split(" ");
  return { name, text: `${words.join(" ")}${rest}`.trim() };
}
