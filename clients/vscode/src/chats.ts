// Opens new and earlier chats, and adds mentions to a chat.

import { type Disposable, Range, type TextEditor, Uri, ViewColumn, window, workspace } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { canonical, documentAt, endOf, isChat, isCode, linesOf, tabs } from "./documents";
import { smallColumnBelow, tabOf } from "./groups";
import { withoutIcons } from "./messages";
import * as protocol from "./protocol";

const MAX_TRIES = 20;

export class Chats implements Disposable {
  private used: string | undefined;
  /** The latest chat that was opened in a short group below the code. */
  private small: string | undefined;
  private readonly focusing = window.onDidChangeActiveTextEditor((editor) => {
    if (editor && isChat(editor.document)) this.used = editor.document.uri.toString();
  });

  async create(client: LanguageClient, mention: protocol.Mentioned | null): Promise<TextEditor> {
    const { uri } = await client.sendRequest(protocol.newChat, { near: mention?.uri ?? near(), mention });
    return this.show(uri);
  }

  async pick(client: LanguageClient): Promise<void> {
    const chats = await client.sendRequest(protocol.chats, { near: near() });
    const items = chats.map(({ uri, title, branch, age }) => ({
      uri,
      label: withoutIcons(title),
      description: branch ? `$(git-branch) ${withoutIcons(branch)} · ${age}` : age,
    }));
    const chosen = await window.showQuickPick([...items, { uri: undefined, label: "$(add) New chat" }], {
      placeHolder:
        chats.length > 0 ? "Search this project's chats by title or branch" : "This project has no chats yet",
      matchOnDescription: true,
    });
    if (chosen) await (chosen.uri ? this.show(chosen.uri) : this.create(client, null));
  }

  /** Adds mentions to the end of the chat that was used last, or to a new one if none is open. */
  async add(client: LanguageClient, mentioned: protocol.Mentioned[]): Promise<void> {
    const written = await Promise.all(mentioned.map((one) => client.sendRequest(protocol.mention, one)));
    const open = tabs().filter((uri) => uri === this.used || uri.endsWith(".chat.md"));
    const current = open.find((uri) => uri === this.used) ?? open.at(-1);
    const editor = current ? await this.show(current) : await this.create(client, null);
    const words = written.map(({ text }) => `${text} `).join("");
    // VS Code rejects the edit if a streaming reply changes the document first.
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const end = endOf(editor.document);
      const gap = /\S$/.test(editor.document.lineAt(end).text) ? " " : "";
      if (await editor.edit((builder) => builder.insert(end, gap + words))) return;
    }
    throw new Error(`The chat could not be edited; type ${words}there yourself`);
  }

  /** Shows a chat in a short group below the active one. It takes the place of the last such chat. */
  async showSmall(uri: string): Promise<TextEditor> {
    const earlier = this.small === canonical(uri) ? undefined : this.small;
    const column = (tabOf(uri) ?? (earlier ? tabOf(earlier) : undefined))?.group.viewColumn;
    const isEmpty = window.tabGroups.activeTabGroup.tabs.length === 0;
    this.small = canonical(uri);
    const editor = await showDraft(uri, column ?? (isEmpty ? ViewColumn.Active : await smallColumnBelow()));
    if (earlier) await saveAndClose(earlier);
    return editor;
  }

  dispose(): void {
    this.focusing.dispose();
  }

  /** All chats but the small one share one column, beside the code. */
  private show(uri: string): Promise<TextEditor> {
    const beside = window.tabGroups.activeTabGroup.tabs.length > 0 ? ViewColumn.Beside : ViewColumn.Active;
    const other = window.visibleTextEditors.find(
      ({ document }) => isChat(document) && document.uri.toString() !== this.small,
    );
    return showDraft(uri, tabOf(uri)?.group.viewColumn ?? other?.viewColumn ?? beside);
  }
}

/** The active file, or its selected lines. */
export function lookedAt(): protocol.Mentioned | undefined {
  const editor = window.activeTextEditor;
  if (!editor || !isCode(editor.document)) return undefined;
  return { uri: editor.document.uri.toString(), lines: editor.selection.isEmpty ? null : linesOf(editor.selection) };
}

function near(): string | null {
  const uri = window.activeTextEditor?.document.uri;
  return uri?.scheme === "file" ? uri.toString() : null;
}

/** Shows a chat with the cursor at the end of its draft. */
async function showDraft(uri: string, viewColumn: ViewColumn): Promise<TextEditor> {
  const document = await workspace.openTextDocument(Uri.parse(uri));
  const selection = new Range(endOf(document), endOf(document));
  return window.showTextDocument(document, { viewColumn, selection, preview: false });
}

async function saveAndClose(uri: string): Promise<void> {
  const document = documentAt(uri);
  if (document?.isDirty && !(await document.save())) return;
  const tab = tabOf(uri);
  if (tab) await window.tabGroups.close(tab, true);
}
