// The status bar item. It shows the model, the token total and budget, and whether a reply is arriving.

import { commands, Disposable, EventEmitter, StatusBarAlignment, ThemeColor, window, workspace } from "vscode";
import { canonical, tabs } from "./documents";
import { withoutIcons } from "./messages";
import * as protocol from "./protocol";
import type { Server } from "./server";

export class Statuses implements Disposable {
  private readonly changed = new EventEmitter<string>();
  /** Fires with a chat's URI when its status changes. */
  readonly onChanged = this.changed.event;

  private readonly latest = new Map<string, protocol.Status>();
  private readonly item = window.createStatusBarItem("status", StatusBarAlignment.Right, 200);
  private readonly subscriptions: Disposable;

  constructor(server: Server) {
    this.item.name = "Ampersat";
    this.subscriptions = Disposable.from(
      this.item,
      server.onCreated((client) => client.onNotification(protocol.status, (status) => this.update(status))),
      server.onStopped(() => [...this.latest.keys()].forEach((uri) => this.forget(uri))),
      workspace.onDidCloseTextDocument(({ uri }) => this.forget(uri.toString())),
      window.onDidChangeActiveTextEditor(() => this.draw()),
      window.tabGroups.onDidChangeTabs(() => this.draw()),
    );
  }

  isSending(uri: string): boolean {
    return this.latest.get(uri)?.sending ?? false;
  }

  /** The chat that is receiving a reply: the active chat if it is, and otherwise any other. */
  get sending(): string | undefined {
    return [activeUri(), ...tabs()].find((uri) => this.isSending(uri));
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private update(status: protocol.Status): void {
    const uri = canonical(status.uri);
    this.latest.set(uri, status);
    this.draw();
    this.changed.fire(uri);
  }

  private forget(uri: string): void {
    if (!this.latest.delete(uri)) return;
    this.draw();
    this.changed.fire(uri);
  }

  private draw(): void {
    const sending = this.sending;
    void commands.executeCommand("setContext", "ampersat.sending", sending !== undefined);
    void commands.executeCommand("setContext", "ampersat.sendingHere", sending === activeUri());
    const status = this.latest.get(activeUri()) ?? this.latest.get(sending ?? "");
    if (!status) {
      this.item.hide();
      return;
    }
    this.item.text = `$(${status.sending ? "loading~spin" : "mention"}) ${withoutIcons(status.text)}`;
    this.item.tooltip = status.sending ? "Stop the reply" : "Pick a model";
    this.item.command = status.sending ? "ampersat.chat.stop" : "ampersat.chat.pickModel";
    this.item.backgroundColor = status.refused ? new ThemeColor("statusBarItem.errorBackground") : undefined;
    this.item.show();
  }
}

function activeUri(): string {
  return window.activeTextEditor?.document.uri.toString() ?? "";
}
