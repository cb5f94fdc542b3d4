// Sends to the daemon only what it intercepts. All else takes the user's own way out, so it never depends on pitap.
// pi has no hook for this, so the class of its undici dispatcher is wrapped. It needs nothing of pi's.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import tls from "node:tls";
import type { DaemonInfo, Healer } from "./healing.ts";

type Variables = Record<string, string | undefined>;

const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"];
const state = ((globalThis as any)[Symbol.for("pitap.routing")] ??= {}) as {
  routes?: boolean;
  // Set while `process.env` has the user's own values instead.
  wired?: Variables;
  trusted?: string;
};

/** The proxy variables that requests for the daemon follow, whatever `process.env` holds just now. */
export async function daemonVariables(healer: Healer): Promise<Variables> {
  if ("HTTPS_PROXY" in savedVariables() || !state.routes) return wiredVariables();
  if (!healer.proxy) await healer.start();
  return { HTTPS_PROXY: healer.proxy, https_proxy: healer.proxy, NO_PROXY: "localhost", no_proxy: "localhost" };
}

function wiredVariables(): Variables {
  return state.wired ?? Object.fromEntries(PROXY_VARIABLES.map((name) => [name, process.env[name]]));
}

function savedVariables(): Record<string, string | null> {
  return JSON.parse(process.env.PITAP_SAVED_ENV ?? "{}");
}

function ownVariables(): Variables {
  const saved = savedVariables();
  const own = (name: string) => (name in saved ? (saved[name] ?? undefined) : process.env[name]);
  return Object.fromEntries(PROXY_VARIABLES.map((name) => [name, own(name)]));
}

/** Start routing, once per process. False where the dispatcher is of another kind, as under Bun. */
export function route(healer: Healer): boolean {
  if (state.routes !== undefined) return state.routes;
  healer.listeners.add(() => switchVariables(healer.way === "direct"));
  const dispatcher = (globalThis as any)[Symbol.for("undici.globalDispatcher.2")];
  state.routes = optionsOf(dispatcher) !== undefined;
  if (state.routes) wrapDispatch(Object.getPrototypeOf(dispatcher), healer);
  return state.routes;
}

/** For the clients that read the variables for themselves, such as Amazon's. */
function switchVariables(toOwn: boolean): void {
  const wired = wiredVariables();
  for (const [name, value] of Object.entries(toOwn ? ownVariables() : wired)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  state.wired = toOwn ? wired : undefined;
}

function wrapDispatch(prototype: any, healer: Healer): void {
  const dispatch = prototype.dispatch;
  // pi builds a new dispatcher when its settings change. Each has a twin for every way out.
  const twins = new WeakMap<object, Map<string, object>>();

  function twinOf(dispatcher: object, way: { httpProxy?: string; httpsProxy: string; noProxy: string }): object {
    const known = twins.get(dispatcher) ?? new Map<string, object>();
    twins.set(dispatcher, known);
    const key = JSON.stringify(way);
    if (!known.has(key)) known.set(key, new prototype.constructor({ ...optionsOf(dispatcher), ...way }));
    return known.get(key)!;
  }

  function ownTwin(dispatcher: object): object {
    const own = ownVariables();
    const httpsProxy = own.https_proxy ?? own.HTTPS_PROXY ?? "";
    return twinOf(dispatcher, { httpsProxy, noProxy: own.no_proxy ?? own.NO_PROXY ?? "" });
  }

  function needsDaemon(url: URL): boolean {
    return healer.isGateway(url) || (url.protocol === "https:" && healer.intercepts(url.hostname));
  }

  async function dispatcherFor(dispatcher: object, url: URL): Promise<object> {
    const way = await healer.ensure();
    if (way === "direct" || !needsDaemon(url)) return ownTwin(dispatcher);
    if (way === "blocked") throw new Error(`pitap cannot start. ${healer.reason}`);
    const { https_proxy: wired = "", no_proxy: noProxy = "" } = await daemonVariables(healer);
    trustCurrentCertificate(healer.daemonFile);
    const proxy = proxyUrl(wired, healer.daemon);
    // A gateway is often in NO_PROXY, which the daemon heeds on its way out.
    if (healer.isGateway(url)) return twinOf(dispatcher, { httpProxy: proxy, httpsProxy: proxy, noProxy: "" });
    return twinOf(dispatcher, { httpsProxy: proxy, noProxy });
  }

  prototype.dispatch = function (options: { origin: string | URL }, handler: any) {
    const url = new URL(options.origin);
    if (!needsDaemon(url)) return dispatch.call(ownTwin(this), options, handler);
    dispatcherFor(this, url)
      .then((chosen) => dispatch.call(chosen, options, handler))
      .catch((error) => handler.onResponseError(null, error));
    return true;
  };
}

/** The options that pi gave its dispatcher, so that timeouts and error handling stay pi's. */
function optionsOf(dispatcher: object | undefined): object | undefined {
  const agent = privateField(dispatcher, "no proxy agent");
  const options = privateField(agent, "options");
  const factory = privateField(agent, "factory");
  if (!options || !factory) return undefined;
  const clientFactory = (origin: URL, given: object) => factory(origin, { ...given, connections: 1 });
  return { ...options, factory, clientFactory };
}

function privateField(owner: any, name: string): any {
  const key = Object.getOwnPropertySymbols(owner ?? {}).find(({ description }) => description === name);
  return key && owner[key];
}

/** The launch's own URL, with the port and the password of the daemon that runs now. See wire/wiring.py. */
function proxyUrl(wired: string, daemon: DaemonInfo | undefined): string {
  const url = new URL(wired);
  // Another extension may have put a proxy of its own there, which must not get pitap's password.
  if (!daemon || url.hostname !== "127.0.0.1" || !url.username.startsWith("pitap")) return wired;
  url.port = String(daemon.proxy_port);
  url.password = url.password.replace(/^[^.]*/, daemon.proxy_password);
  return url.href;
}

/** A daemon renews its certificate and adds those of gateways, and Node read NODE_EXTRA_CA_CERTS long before. */
function trustCurrentCertificate(daemonFile: string): void {
  const current = readFileSync(join(dirname(daemonFile), "certs", "ca.pem"), "utf8").trim();
  if (current === state.trusted) return;
  const known = tls.getCACertificates("extra").map((pem) => pem.trim());
  const added = current.split(/\n(?=-----BEGIN)/).filter((pem) => !known.includes(pem));
  if (added.length > 0) tls.setDefaultCACertificates([...tls.getCACertificates(), ...added]);
  state.trusted = current;
}
