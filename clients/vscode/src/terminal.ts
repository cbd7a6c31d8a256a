// Reports terminal commands, finished or still running, for `@>last`. This needs VS Code's shell integration.

import { randomUUID } from "node:crypto";
import { commands, Disposable, env, type Terminal, type TerminalShellExecution, window, workspace } from "vscode";
import { isServed } from "./documents";
import * as protocol from "./protocol";
import type { Server } from "./server";

const MAX_COMMANDS = 20;
/** For long output, this many characters are kept from each end. */
const MAX_HALF = 250_000;
/** How often the new output of a running command is reported. */
const RUNNING_MS = 2000;

export class Terminals implements Disposable {
  /** Commands are also kept here, because the server may not have started yet, or may restart. */
  private readonly finished: protocol.TerminalCommand[] = [];
  private readonly running = new Map<TerminalShellExecution, Run>();
  /** The last command, if its output was missed and is still its terminal's latest. */
  private missed: { terminal: Terminal; command: protocol.TerminalCommand } | undefined;
  private recovering = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;
  private readonly subscriptions: Disposable;

  constructor(private readonly server: Server) {
    this.subscriptions = Disposable.from(
      server.onStarted(() => {
        this.finished.forEach((command) => server.notify(protocol.terminal, command));
        this.running.forEach((run) => (run.isReported = false));
        this.flush();
      }),
      window.onDidStartTerminalShellExecution(({ terminal, execution }) => {
        if (this.missed?.terminal === terminal) this.missed = undefined;
        if (!workspace.getConfiguration("ampersat").get("captureTerminal")) return;
        this.running.set(execution, new Run(terminal, execution, () => this.flushSoon()));
        this.flushSoon();
      }),
      window.onDidEndTerminalShellExecution(async ({ execution, exitCode }) => {
        await this.running.get(execution)?.read;
        this.finish(execution, exitCode);
      }),
      window.onDidCloseTerminal((terminal) => {
        for (const [execution, run] of this.running) if (run.terminal === terminal) this.finish(execution);
      }),
      workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (isServed(document) && contentChanges.some(({ text }) => text.includes(">"))) this.flush();
      }),
    );
  }

  /** Reports what the running commands have printed since their last report. */
  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    for (const run of this.running.values()) {
      if (run.isReported || !this.server.running || !run.command.trim()) continue;
      run.isReported = true;
      this.server.notify(protocol.terminal, { ...run.report(), running: true });
    }
  }

  /**
   * VS Code gives extensions no output for a very quick command, but can copy that output to the clipboard.
   * This overwrites the clipboard for a moment, so it is done only if this chat's draft mentions that command.
   */
  recover(uri: string): Promise<void> {
    this.recovering = this.recovering
      .then(() => this.amend(uri))
      .catch((error: unknown) => this.server.log.warn(String(error)));
    return this.recovering;
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }

  private flushSoon(): void {
    this.timer ??= setTimeout(() => this.flush(), RUNNING_MS);
  }

  private finish(execution: TerminalShellExecution, exitCode?: number): void {
    const run = this.running.get(execution);
    this.running.delete(execution);
    if (!run?.command.trim()) return;
    const report = run.report();
    const command = { ...report, output: hasText(report.output) ? report.output : null, exitCode: exitCode ?? null };
    this.finished.push(command);
    this.finished.splice(0, this.finished.length - MAX_COMMANDS);
    this.missed = command.output === null ? { terminal: run.terminal, command } : undefined;
    this.server.notify(protocol.terminal, command);
  }

  private async amend(uri: string): Promise<void> {
    const missed = this.missed;
    if (!missed || window.activeTerminal !== missed.terminal) return;
    if (!(await this.server.running?.sendRequest(protocol.uncaptured, { uri })) || this.missed !== missed) return;
    this.missed = undefined;
    const output = await copyLastOutput();
    if (!output || this.finished.at(-1) !== missed.command) return;
    missed.command.output = output;
    this.server.notify(protocol.terminal, { ...missed.command, amend: true });
  }
}

/** A command that has started, with its output so far. */
class Run {
  /** Settles when all the output has been read. */
  readonly read: Promise<void>;
  isReported = false;
  private readonly id = randomUUID();
  private head = "";
  private tail = "";
  private length = 0;

  constructor(
    readonly terminal: Terminal,
    private readonly execution: TerminalShellExecution,
    onOutput: () => void,
  ) {
    this.read = this.collect(onOutput);
  }

  get command(): string {
    return this.execution.commandLine.value;
  }

  report(): protocol.TerminalCommand & { output: string } {
    const { id, command, head, tail } = this;
    const omitted = this.length - head.length - tail.length;
    const output = omitted > 0 ? `${head}\n[... ${omitted} characters omitted ...]\n${tail}` : head + tail;
    return { id, command, output, exitCode: null, cwd: this.execution.cwd?.fsPath ?? null, note: null };
  }

  private async collect(onOutput: () => void): Promise<void> {
    for await (const data of this.execution.read()) {
      this.length += data.length;
      if (this.head.length < MAX_HALF) this.head += data;
      else this.tail += data;
      if (this.tail.length > 2 * MAX_HALF) this.tail = this.tail.slice(-MAX_HALF);
      this.isReported = false;
      onOutput();
    }
  }
}

function hasText(output: string): boolean {
  return output.replace(/\x1b(\][^\x07\x1b]*(\x07|\x1b\\)|\[[0-?]*[ -/]*[@-~])/g, "").trim() !== "";
}

async function copyLastOutput(): Promise<string> {
  const kept = await env.clipboard.readText();
  try {
    // A command with no output copies nothing, and the user's clipboard must not be mistaken for its output.
    await env.clipboard.writeText("");
    await commands.executeCommand("workbench.action.terminal.copyLastCommandOutput");
    return await env.clipboard.readText();
  } finally {
    await env.clipboard.writeText(kept);
  }
}
