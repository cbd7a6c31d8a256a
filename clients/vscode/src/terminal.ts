// Reports finished terminal commands, for `@>last`. This needs VS Code's shell integration.

import { commands, Disposable, env, type Terminal, type TerminalShellExecution, window, workspace } from "vscode";
import * as protocol from "./protocol";
import type { Server } from "./server";

const MAX_COMMANDS = 20;
/** For long output, this many characters are kept from each end. */
const MAX_HALF = 250_000;

export class Terminals implements Disposable {
  /** Commands are also kept here, because the server may not have started yet, or may restart. */
  private readonly finished: protocol.TerminalCommand[] = [];
  private readonly outputs = new WeakMap<TerminalShellExecution, Promise<string>>();
  /** The last command, if its output was missed and is still its terminal's latest. */
  private missed: { terminal: Terminal; command: protocol.TerminalCommand } | undefined;
  private recovering = Promise.resolve();
  private readonly subscriptions: Disposable;

  constructor(private readonly server: Server) {
    this.subscriptions = Disposable.from(
      server.onStarted(() => this.finished.forEach((command) => server.notify(protocol.terminal, command))),
      window.onDidStartTerminalShellExecution(({ terminal, execution }) => {
        if (this.missed?.terminal === terminal) this.missed = undefined;
        if (workspace.getConfiguration("ampersat").get("captureTerminal")) this.outputs.set(execution, read(execution));
      }),
      window.onDidEndTerminalShellExecution(({ terminal, execution, exitCode }) =>
        this.report(terminal, execution, exitCode),
      ),
    );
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
    this.subscriptions.dispose();
  }

  private async report(terminal: Terminal, execution: TerminalShellExecution, exitCode?: number): Promise<void> {
    const output = await this.outputs.get(execution);
    if (output === undefined || !execution.commandLine.value.trim()) return;
    const command = {
      command: execution.commandLine.value,
      output: hasText(output) ? output : null,
      exitCode: exitCode ?? null,
      cwd: execution.cwd?.fsPath ?? null,
      note: null,
    };
    this.finished.push(command);
    this.finished.splice(0, this.finished.length - MAX_COMMANDS);
    this.missed = command.output === null ? { terminal, command } : undefined;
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

async function read(execution: TerminalShellExecution): Promise<string> {
  let [head, tail, length] = ["", "", 0];
  for await (const data of execution.read()) {
    length += data.length;
    if (head.length < MAX_HALF) head += data;
    else tail += data;
    if (tail.length > 2 * MAX_HALF) tail = tail.slice(-MAX_HALF);
  }
  const omitted = length - head.length - tail.length;
  return omitted > 0 ? `${head}\n[... ${omitted} characters omitted ...]\n${tail}` : head + tail;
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
