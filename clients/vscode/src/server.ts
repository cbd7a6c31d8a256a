// Starts, stops and restarts the server. It starts when it is first needed, so a window with no chat costs nothing.

import { homedir } from "node:os";
import { commands, type Disposable, EventEmitter, window, workspace } from "vscode";
import {
  CloseAction,
  type CloseHandlerResult,
  ErrorAction,
  LanguageClient,
  type Middleware,
  type NotificationType,
  RevealOutputChannelOn,
  State,
  type StaticFeature,
} from "vscode-languageclient/node";
import { SELECTOR } from "./documents";
import { locateServer } from "./locate";
import { causeOf, withoutLinks } from "./messages";
import { type Keys, PROTOCOL_VERSION } from "./protocol";

const MAX_CRASHES = 5;
const CRASH_WINDOW_MS = 180_000;

const announcement: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { ampersat: { version: PROTOCOL_VERSION, review: true, dialogs: true, agents: true } };
  },
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

/** The library reports one failed start in several notifications. We log those, and show one of our own. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export class Server implements Disposable {
  readonly log = window.createOutputChannel("Ampersat", { log: true });
  /** Each part of the extension adds the hooks that it needs. */
  readonly middleware: Middleware = {};

  private readonly created = new EventEmitter<LanguageClient>();
  private readonly started = new EventEmitter<LanguageClient>();
  private readonly stopped = new EventEmitter<void>();
  /** Fires before a new client starts. Register handlers here. */
  readonly onCreated = this.created.event;
  /** Fires when the server has started. That includes a restart after a crash, when all state must be sent again. */
  readonly onStarted = this.started.event;
  readonly onStopped = this.stopped.event;

  private client: LanguageClient | undefined;
  private launching: Promise<LanguageClient | undefined> | undefined;
  private crashes: number[] = [];

  constructor(private readonly keys: () => Promise<Keys>) {}

  /** Returns the running client, starting it if necessary. If it cannot start, tells the user and returns undefined. */
  async ready(): Promise<LanguageClient | undefined> {
    return this.running && !this.launching ? this.running : this.start();
  }

  get running(): LanguageClient | undefined {
    return this.client?.isRunning() ? this.client : undefined;
  }

  /** Sends a notification, or drops it if the server is not running. Use `onStarted` to send it again. */
  notify<P>(type: NotificationType<P>, params: P): void {
    this.running?.sendNotification(type.method, params).catch((error: unknown) => this.log.warn(causeOf(error)));
  }

  async restart(): Promise<void> {
    await this.launching;
    await this.start();
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => this.log.warn(causeOf(error)));
  }

  dispose(): void {
    this.log.dispose();
  }

  /** Stopping the old server is part of the start, so that a command in between waits for the new one. */
  private start(): Promise<LanguageClient | undefined> {
    return (this.launching ??= this.launch().finally(() => (this.launching = undefined)));
  }

  private async launch(): Promise<LanguageClient | undefined> {
    await this.stop();
    let command: string;
    try {
      command = await locateServer();
    } catch (error) {
      void this.complain(causeOf(error));
      return undefined;
    }
    const client = (this.client = this.create(command, await this.keys()));
    try {
      await client.start();
      return client;
    } catch {
      void this.complain(`"${command} serve" did not start. See the log for its output, or run "ampersat doctor".`);
      return undefined;
    }
  }

  private create(command: string, keys: Keys): LanguageClient {
    // By default the server starts in the workspace's folder, where a `.` or an empty entry in PATH or PYTHONPATH would
    // run the project's own files.
    const cwd = workspace.workspaceFolders?.length ? homedir() : undefined;
    const client = new QuietClient(
      "ampersat",
      "Ampersat",
      { command, args: ["serve"], options: { cwd } },
      {
        documentSelector: SELECTOR,
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: this.middleware,
        initializationOptions: { settings: workspace.getConfiguration("ampersat").get("settings"), keys },
        initializationFailedHandler: () => false,
        errorHandler: { error: () => ({ action: ErrorAction.Continue, handled: true }), closed: () => this.closed() },
      },
    );
    client.registerFeature(announcement);
    client.onDidChangeState(({ newState, oldState }) => {
      if (newState === State.Running) this.started.fire(client);
      else if (oldState === State.Running) this.stopped.fire();
    });
    this.created.fire(client);
    return client;
  }

  private closed(): CloseHandlerResult {
    if (this.running) this.recover();
    return { action: CloseAction.DoNotRestart, handled: true };
  }

  private recover(): void {
    const now = Date.now();
    this.crashes = [...this.crashes.filter((time) => now - time < CRASH_WINDOW_MS), now];
    if (this.crashes.length >= MAX_CRASHES) {
      this.crashes = [];
      void this.complain(`The Ampersat server crashed ${MAX_CRASHES} times in a row. See the log for its output.`);
      return;
    }
    window.setStatusBarMessage("Ampersat's server crashed and was restarted", 10_000);
    // Start later, because the old client unregisters its commands only after this handler returns.
    setTimeout(() => void this.ready());
  }

  private async complain(message: string): Promise<void> {
    const choice = await window.showErrorMessage(withoutLinks(message), "Try Again", "Open Settings", "Show Log");
    if (choice === "Try Again") await this.ready();
    if (choice === "Open Settings")
      await commands.executeCommand("workbench.action.openSettings", "ampersat.serverPath");
    if (choice === "Show Log") this.log.show();
  }
}
