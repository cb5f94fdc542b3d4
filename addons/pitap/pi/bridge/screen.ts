// Shows the lines that the daemon draws, and tells it of the terminal and of the keys it asked for.
import { type ExtensionAPI, type ExtensionContext, getSettingsListTheme } from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";
import type { Link } from "./link.ts";

// Often enough that the connection which the daemon keeps ready is never too old to trust.
const TYPING_EVERY_MS = 2_500;

/** pi stops on a line wider than the terminal. A line with a picture cannot be measured. */
const fit = (lines: string[], width: number) =>
  lines.map((line) => (/\x1b_G|\x1b]1337;File=/.test(line) ? line : tui.truncateToWidth(line, width, "…")));
export const component = (render: (width: number) => string[]): tui.Component => ({ render, invalidate() {} });

export class Screen {
  private host?: tui.TUI;
  private lines = new Map<string, string[]>();
  private reported = new Map<string, string>();
  private statuses = new Set<string>();
  private isWorking = false;
  private toldTypingAt = 0;
  keys: tui.KeyId[] = [];
  spareKeys: tui.KeyId[] = [];
  private pi: ExtensionAPI;
  private ctx: ExtensionContext;
  private link: Link;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, link: Link) {
    this.pi = pi;
    this.ctx = ctx;
    this.link = link;
    // Draws nothing: rendering is the only place where pi tells the width.
    const probe = (host: tui.TUI) => ((this.host = host), component(() => (this.measure(), [])));
    ctx.ui.setWidget("pitap", probe, { placement: "belowEditor" });
    ctx.ui.onTerminalInput((data) => this.input(data));
  }

  measure(): void {
    const { columns, rows } = this.host!.terminal;
    const { widthPx, heightPx } = tui.getCellDimensions();
    this.report("terminal", { columns, rows, ...tui.getCapabilities(), cell: [widthPx, heightPx] });
  }

  status(key: string, text?: string): void {
    this.statuses.add(key);
    this.ctx.ui.setStatus(key, text);
  }

  /** The Zentui extension owns the working line when it is active, and takes a segment for it instead. */
  working(line?: string, segment?: string): void {
    const zentui = { supported: false, active: false };
    this.isWorking = line !== undefined;
    this.pi.events.emit("zentui:working-line-segment-capability", zentui);
    if (zentui.active) this.pi.events.emit("zentui:working-line-segment", { key: "pitap:tps", text: segment });
    else this.ctx.ui.setWorkingMessage(line);
  }

  /** A widget, or with the key `footer` the whole footer. */
  draw(key: string, lines?: string[], placement?: "aboveEditor" | "belowEditor"): void {
    const shown = this.lines.has(key);
    if (lines) this.lines.set(key, lines);
    else this.lines.delete(key);
    if (shown === Boolean(lines)) return this.host?.requestRender();
    const render = (width: number) => fit(this.lines.get(key) ?? [], width);
    if (key !== "footer") return this.ctx.ui.setWidget(key, lines && (() => component(render)), { placement });
    this.ctx.ui.setFooter(
      lines &&
        ((host, _, data) => ({
          dispose: data.onBranchChange(() => host.requestRender()),
          ...component((width) => {
            this.report("surroundings", { branch: data.getGitBranch(), statuses: [...data.getExtensionStatuses()] });
            return render(width);
          }),
        })),
    );
  }

  /** A searchable list of names and values. Gives the id of the chosen row. */
  pick(title: string, rows: tui.SettingItem[], selected?: string): Promise<string | undefined> {
    return this.ctx.ui.custom((host, theme, _, done) => {
      const items = rows.map((row) => ({ ...row, values: [row.currentValue] }));
      const dismiss = () => done(undefined);
      const list = new tui.SettingsList(items, 12, getSettingsListTheme(), done, dismiss, { enableSearch: true });
      if (selected) list.selectItem(selected);
      const { signal } = this.link;
      signal.addEventListener("abort", dismiss);
      return {
        dispose: () => signal.removeEventListener("abort", dismiss),
        ...component((width) => fit([theme.fg("accent", title), ...list.render(width)], width)),
        handleInput: (data: string) => (list.handleInput(data), host.requestRender()),
      };
    });
  }

  /** Send the terminal a sequence that draws nothing, such as a notification. */
  emit(sequence: string): void {
    this.host?.terminal.write(sequence);
  }

  redraw(): void {
    this.host?.requestRender();
  }

  repaint(): void {
    this.host?.invalidate();
    this.host?.requestRender();
  }

  /** Remove all that the daemon drew or captured. */
  clear(): void {
    for (const key of this.lines.keys()) this.draw(key);
    for (const key of this.statuses) this.status(key);
    if (this.isWorking) this.working();
    this.reported.clear();
    this.keys = this.spareKeys = [];
  }

  private report(subject: string, facts: object): void {
    const text = JSON.stringify(facts);
    if (!this.link.isOpen || this.reported.get(subject) === text) return;
    this.reported.set(subject, text);
    this.link.tell(subject, facts);
  }

  private input(data: string): { consume: true } | undefined {
    if (Date.now() - this.toldTypingAt > TYPING_EVERY_MS) {
      this.toldTypingAt = Date.now();
      this.link.tell("typing");
    }
    const key = [...this.keys, ...this.spareKeys].find((key) => tui.matchesKey(data, key));
    if (!key) return;
    // Many terminals send Ctrl+Alt+M as Alt+Enter, and one press too many must not switch Fast on.
    const isAltEnter = data === "\x1b\r";
    if ((isAltEnter || key === "escape") && !this.ctx.isIdle()) return;
    if ((isAltEnter || this.spareKeys.includes(key)) && !this.isAtEmptyEditor()) return;
    if (!tui.isKeyRelease(data) && !tui.isKeyRepeat(data)) this.link.tell("key", key);
    return { consume: true };
  }

  /** False in a dialog, where the focus is on something that holds no prompt. */
  private isAtEmptyEditor(): boolean {
    const focused = (this.host as tui.TuiMainScreen).getFocusedComponent() as Partial<tui.EditorComponent> | null;
    return focused?.getText?.() === "";
  }
}
