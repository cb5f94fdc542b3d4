// Adds models to one of pi's providers by wrapping it: a list would replace pi's and freeze its live catalog.
import type { Api, Model, Provider } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

/** Each model is laid over the one with its id in the provider `like`. See pi/models.py. */
export type Fallbacks = { provider: string; like: string; models: { id: string }[]; early: boolean };

export function addModels(pi: ExtensionAPI, wanted: Fallbacks, find: (id: string) => Provider | undefined): void {
  const base = find(wanted.provider);
  const known = find(wanted.like)?.getModels() ?? [];
  const extra = wanted.models.flatMap((model): Model<Api>[] =>
    known.filter(({ id }) => id === model.id).map((like) => ({ ...like, ...model, provider: wanted.provider })));
  const missing = (models: readonly { id: string }[]) => extra.filter(({ id }) => !models.some((own) => own.id === id));
  const plus = <T extends { id: string }>(models: readonly T[]) => [...models, ...missing(models)];
  if (!base || !missing(base.getModels()).length) return;
  pi.registerProvider({
    ...base,
    getModels: () => plus(base.getModels()),
    getAllModels: () => plus(base.getAllModels?.() ?? base.getModels()),
  });
}
