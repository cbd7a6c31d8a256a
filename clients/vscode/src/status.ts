// The status bar item. For a chat it shows the model, the token total and budget, and whether a reply is arriving.
// Elsewhere it is the way in to Ampersat.

import {
  commands,
  Disposable,
  EventEmitter,
  MarkdownString,
  StatusBarAlignment,
  type StatusBarItem,
  ThemeColor,
  window,
  workspace,
} from "vscode";
import { canonical, tabs } from "./documents";
import { focusEditor } from "./groups";
import { withoutIcons } from "./messages";
import * as protocol from "./protocol";
import type { Server } from "./server";

const CLICK_COMMAND = "ampersat.status.click";
const LINKS = {
  "New chat": "ampersat.chat.new",
  "Find a chat": "ampersat.chat.open",
  "Choose a model": "ampersat.model.choose",
  "Get started": "ampersat.walkthrough",
};

export class Statuses implements Disposable {
  private readonly changed = new EventEmitter<string>();
  /** Fires with a chat's URI when its status changes. */
  readonly onChanged = this.changed.event;

  private readonly latest = new Map<string, protocol.Status>();
  private readonly item = window.createStatusBarItem("status", StatusBarAlignment.Right, 200);
  private readonly entrance = createEntrance();
  private readonly subscriptions: Disposable;

  constructor(server: Server) {
    this.item.name = "Ampersat";
    this.item.command = CLICK_COMMAND;
    this.subscriptions = Disposable.from(
      this.item,
      this.entrance,
      // A clicked item keeps the focus, and would swallow what the user types next.
      commands.registerCommand(CLICK_COMMAND, async () => {
        await focusEditor();
        await commands.executeCommand(clickOn(this.shown).command);
      }),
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

  /** Returns what a chat's send is waiting for, or undefined if none is under way. */
  activity(uri: string): string | undefined {
    const status = this.latest.get(uri);
    return status?.sending ? (status.activity ?? "waiting for the model") : undefined;
  }

  title(uri: string): string | undefined {
    const title = this.latest.get(uri)?.title;
    return title === "" ? undefined : title;
  }

  /** The chat that is receiving a reply: the active chat if it is, and otherwise any other. */
  get sending(): string | undefined {
    return [activeUri(), ...tabs()].find((uri) => this.isSending(uri));
  }

  /** The agents' open requests, each with its chat. */
  get waiting(): { chat: string; question: protocol.Question }[] {
    return [...this.latest].flatMap(([chat, { question }]) => (question ? [{ chat, question }] : []));
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private get shown(): protocol.Status | undefined {
    return this.latest.get(this.waiting[0]?.chat ?? activeUri()) ?? this.latest.get(this.sending ?? "");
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
    void commands.executeCommand("setContext", "ampersat.waiting", this.waiting.length > 0);
    const status = this.shown;
    if (!status) {
      this.item.hide();
      this.entrance.show();
      return;
    }
    const { icon, tooltip } = clickOn(status);
    const colour = status.question ? "warning" : status.refused && "error";
    this.item.text = `$(${icon}) ${withoutIcons(status.text)}`;
    this.item.tooltip = tooltip;
    this.item.backgroundColor = colour ? new ThemeColor(`statusBarItem.${colour}Background`) : undefined;
    this.entrance.hide();
    this.item.show();
  }
}

/** What a click on the item does, and the icon that goes with it. */
function clickOn(status: protocol.Status | undefined): { icon: string; tooltip: string; command: string } {
  if (status?.question) return { icon: "question", tooltip: "Answer the agent", command: "ampersat.agent.answer" };
  if (status?.sending) return { icon: "loading~spin", tooltip: "Stop the reply", command: "ampersat.chat.stop" };
  return { icon: "mention", tooltip: "Pick a model", command: "ampersat.chat.pickModel" };
}

function createEntrance(): StatusBarItem {
  const item = window.createStatusBarItem("entrance", StatusBarAlignment.Right, 200);
  const links = Object.entries(LINKS).map(([words, command]) => `[${words}](command:${command})`);
  item.name = "Ampersat Chats";
  item.text = "$(mention) Ampersat";
  item.tooltip = Object.assign(new MarkdownString(links.join(" · ")), { isTrusted: true });
  item.command = "ampersat.chat.new";
  item.show();
  return item;
}

function activeUri(): string {
  return window.activeTextEditor?.document.uri.toString() ?? "";
}
