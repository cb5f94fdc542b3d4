// Lets `openai_decide` use any classifier that pi has. See features/decide/through_pi.py for the other end.
import type { ClassifierContext } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

export function classifierHandlers(context: () => ExtensionContext) {
  const registry = () => context().modelRegistry;
  return {
    classifiers: () =>
      registry().getModelsOfType("classifier").map(({ provider, id, api, baseUrl }) => ({ provider, id, api, baseUrl })),

    async canClassify(provider: string, id: string) {
      const available = await registry().getAvailableOfType("classifier", provider);
      return available.some((model) => model.id === id);
    },

    async classify(provider: string, id: string, asked: ClassifierContext, timeoutMs: number) {
      const model = registry().getModelOfType("classifier", provider, id)!;
      const deadline = AbortSignal.timeout(timeoutMs);
      const escape = context().signal;
      const signal = AbortSignal.any(escape ? [deadline, escape] : [deadline]);
      // The provider's error text stays here, since it can quote the state or the key.
      const { stopReason, answers, usage } = await registry().classify(model, asked, { signal, maxRetries: 0 });
      return { stopReason, answers, usage, timedOut: deadline.aborted };
    },
  };
}
