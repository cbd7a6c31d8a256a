// Switches between a chat and a read-only view of it with its Markdown rendered, which follows the chat as it changes.

import {
  commands,
  Disposable,
  Range,
  type Tab,
  TabInputWebview,
  type TextDocument,
  type TextEditor,
  ViewColumn,
  type WebviewPanel,
  window,
  workspace,
} from "vscode";
import { endOf, isChat, titleOf } from "../documents";
import { startOf } from "../messages";
import type { Statuses } from "../status";

const VIEW_TYPE = "ampersat.rendered";
const TITLE_CHARACTERS = 30;
const DELAY_MS = 200;

/** VS Code puts a prefix of its own before a tab's view type. */
export function isRenderedTab({ input }: Tab): boolean {
  return input instanceof TabInputWebview && input.viewType.endsWith(VIEW_TYPE);
}

export function showRendered(statuses: Statuses): Disposable {
  let shown: { panel: WebviewPanel; document: TextDocument; version: number; draw: () => void } | undefined;
  let timer: NodeJS.Timeout | undefined;

  async function open({ document, selection, viewColumn = ViewColumn.Active }: TextEditor): Promise<void> {
    // Loading the renderer takes a moment, which most windows never need to spend.
    const { emptyPage, renderedMessages } = await import("./page.js");
    shown?.panel.dispose();
    const options = {
      enableScripts: true,
      enableFindWidget: true,
      retainContextWhenHidden: true,
      localResourceRoots: [],
    };
    const title = startOf(statuses.title(document.uri.toString()) ?? titleOf(document.uri), TITLE_CHARACTERS);
    const panel = window.createWebviewPanel(VIEW_TYPE, title, viewColumn, options);
    const draw = (cursor?: number) => {
      const messages = renderedMessages(document);
      const reveal =
        cursor === undefined ? undefined : messages.findLastIndex((one) => one.role === "user" && one.line <= cursor);
      void panel.webview.postMessage({ messages: messages.map(({ html }) => html), reveal });
    };
    panel.webview.onDidReceiveMessage((message) => (message === "back" ? back() : draw(selection.active.line)));
    panel.onDidDispose(() => (shown = undefined));
    panel.webview.html = emptyPage();
    shown = { panel, document, version: document.version, draw };
  }

  async function back(): Promise<void> {
    if (!shown) return;
    const { panel, document, version } = shown;
    // The cursor's old line and column may be inside a reply that has grown.
    const selection = document.version === version ? undefined : new Range(endOf(document), endOf(document));
    await window.showTextDocument(document, { viewColumn: panel.viewColumn, selection });
    panel.dispose();
  }

  async function toggle(): Promise<void> {
    const editor = window.activeTextEditor;
    if (shown?.panel.active) await back();
    else if (editor && isChat(editor.document)) await open(editor);
  }

  return Disposable.from(
    commands.registerCommand("ampersat.chat.render", toggle),
    workspace.onDidChangeTextDocument(({ document }) => {
      if (document !== shown?.document) return;
      timer ??= setTimeout(() => {
        timer = undefined;
        shown?.draw();
      }, DELAY_MS);
    }),
    workspace.onDidCloseTextDocument((document) => document === shown?.document && void shown.panel.dispose()),
    new Disposable(() => void shown?.panel.dispose()),
  );
}
