// The connection to the daemon: one JSON message per line, in both directions. See pi/link.py.
import { connect, type Socket } from "node:net";
import { readDaemonFile } from "./healing.ts";

export type Handlers = Record<string, (...args: any[]) => unknown>;
type Waiter = { resolve(value: any): void; reject(error: Error): void; progress?(value: any): void };

export const DOWN = "pitap is not running: run `pitap start`";

export class Link {
  private socket?: Socket;
  private waiting = new Map<number, Waiter>();
  private count = 0;
  private opened = new AbortController();
  private daemonFile: string;
  readonly handlers: Handlers;
  private onClose: () => void;

  constructor(daemonFile: string, handlers: Handlers, onClose: () => void) {
    this.daemonFile = daemonFile;
    this.handlers = handlers;
    this.onClose = onClose;
  }

  get isOpen(): boolean {
    return this.socket !== undefined;
  }

  /** Aborts when the present connection ends. */
  get signal(): AbortSignal {
    return this.opened.signal;
  }

  /** Throws when no daemon runs. Messages may be sent at once. */
  open(): void {
    const { control_port: port, token } = readDaemonFile(this.daemonFile);
    const socket = connect({ host: "127.0.0.1", port, noDelay: true }).setEncoding("utf8").unref();
    this.socket = socket;
    this.opened = new AbortController();
    socket.write(`GET /bridge HTTP/1.1\r\nHost: 127.0.0.1:${port}\r\nAuthorization: Bearer ${token}\r\n\r\n`);
    let rest = "";
    let accepted = false;
    socket.on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop()!;
      for (const line of lines) {
        accepted ||= line.startsWith("HTTP/1.1 101");
        if (!accepted) socket.destroy();
        else if (line.startsWith("{") && this.socket === socket) void this.receive(line, socket);
      }
    });
    socket.on("error", () => {}).on("close", () => this.socket === socket && this.close());
  }

  close(): void {
    if (!this.socket) return;
    this.socket.end();
    this.socket = undefined;
    this.opened.abort();
    for (const waiter of this.waiting.values()) waiter.reject(new Error(DOWN));
    this.onClose();
  }

  tell(method: string, ...args: unknown[]): void {
    send(this.socket, { method, args });
  }

  async ask<T>(method: string, args: unknown[], signal?: AbortSignal, progress?: Waiter["progress"]): Promise<T> {
    const socket = this.socket;
    if (!socket) throw new Error(DOWN);
    signal?.throwIfAborted();
    const id = ++this.count;
    const cancel = () => {
      send(socket, { cancel: id });
      this.waiting.get(id)?.reject(signal!.reason);
    };
    signal?.addEventListener("abort", cancel);
    socket.ref();
    try {
      return await new Promise<T>((resolve, reject) => {
        this.waiting.set(id, { resolve, reject, progress });
        send(socket, { id, method, args });
      });
    } finally {
      signal?.removeEventListener("abort", cancel);
      this.waiting.delete(id);
      // An idle link must not keep pi from exiting.
      if (!this.waiting.size) socket.unref();
    }
  }

  private async receive(line: string, socket: Socket): Promise<void> {
    let asked: number | undefined;
    try {
      const { id, method, args, result, error, progress } = JSON.parse(line);
      if (method) {
        asked = id;
        const value = await this.handlers[method](...args.map((arg: unknown) => arg ?? undefined));
        if (id) send(socket, { id, result: value });
      } else if (progress) this.waiting.get(id)?.progress?.(progress);
      else if (error) this.waiting.get(id)?.reject(new Error(error));
      else this.waiting.get(id)?.resolve(result);
    } catch (error) {
      send(socket, { id: asked, error: String(error) });
    }
  }
}

function send(socket: Socket | undefined, message: object): void {
  // Half of a surrogate pair is not valid in UTF-8 JSON.
  const wellFormed = (_: string, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value);
  if (socket?.writable) socket.write(`${JSON.stringify(message, wellFormed)}\n`);
}
