// Opens new and earlier chats, and adds mentions to a chat.

import {
  commands,
  type Disposable,
  Range,
  type TextEditor,
  TextEditorRevealType,
  Uri,
  ViewColumn,
  window,
} from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { canonical, documentAt, editorOf, endOf, isChat, isChatFile, isCode, linesOf, tabs } from "./documents";
import { smallColumnBelow, tabOf, tabsOf } from "./groups";
import * as protocol from "./protocol";

const MAX_TRIES = 20;
const MAX_SAVES = 2;
/** VS Code takes a position that is past the end of a document for its end. */
const END = new Range(1e9, 0, 1e9, 0);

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

  /** Adds mentions to the end of the chat that was used last, or to a new one if none is open. */
  async add(client: LanguageClient, mentioned: protocol.Mentioned[]): Promise<void> {
    const written = await Promise.all(mentioned.map((one) => client.sendRequest(protocol.mention, one)));
    const open = tabs().filter((uri) => uri === this.used || isChatFile(uri));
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
    // A chat that cannot be saved stays open, which must not hold up the new one.
    if (earlier) await saveAndClose(earlier).catch(() => undefined);
    return editor;
  }

  /** All chats but the small one share one column, beside the code. `line` counts from 1, and is scrolled into view. */
  async show(uri: string, line?: number | null): Promise<TextEditor> {
    const beside = window.tabGroups.activeTabGroup.tabs.length > 0 ? ViewColumn.Beside : ViewColumn.Active;
    const other = window.visibleTextEditors.find(
      ({ document }) => isChat(document) && document.uri.toString() !== this.small,
    );
    const editor = await showDraft(uri, tabOf(uri)?.group.viewColumn ?? other?.viewColumn ?? beside);
    if (line) editor.revealRange(new Range(line - 1, 0, line - 1, 0), TextEditorRevealType.InCenterIfOutsideViewport);
    return editor;
  }

  dispose(): void {
    this.focusing.dispose();
  }
}

/** The active file, or its selected lines. */
export function lookedAt(): protocol.Mentioned | undefined {
  const editor = window.activeTextEditor;
  if (!editor || !isCode(editor.document)) return undefined;
  return { uri: editor.document.uri.toString(), lines: editor.selection.isEmpty ? null : linesOf(editor.selection) };
}

/** Returns a URI from which the server can tell the project, if the active editor gives one. */
export function near(): string | null {
  const uri = window.activeTextEditor?.document.uri;
  return uri?.scheme === "file" ? uri.toString() : null;
}

/**
 * Shows a chat with the cursor at the end of its draft. `showTextDocument` would keep the text in memory for minutes
 * after the tab closes, and show it for the next chat that gets the same file name.
 */
async function showDraft(uri: string, viewColumn: ViewColumn): Promise<TextEditor> {
  await commands.executeCommand("vscode.open", Uri.parse(uri), { viewColumn, selection: END, preview: false });
  const editor = editorOf(uri);
  if (!editor) throw new Error(`${Uri.parse(uri).fsPath} could not be opened`);
  return editor;
}

/** VS Code can report a save as failed when the automatic one overlaps it, so this tries again. */
export async function save(uri: string): Promise<void> {
  const document = documentAt(uri);
  for (let tries = 0; tries < MAX_SAVES; tries++) {
    if (!document?.isDirty || (await document.save())) return;
  }
  throw new Error(`${Uri.parse(uri).fsPath} could not be saved; save it yourself, and try again`);
}

export async function saveAndClose(uri: string): Promise<void> {
  await save(uri);
  await window.tabGroups.close(tabsOf(uri), true);
}
