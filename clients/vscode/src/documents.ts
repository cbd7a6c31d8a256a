// Tells chats, prompts and code apart, and finds where a document is shown.

import { posix } from "node:path";
import {
  type Selection,
  TabInputText,
  TabInputTextDiff,
  type TextDocument,
  type TextEditor,
  type Tab,
  Uri,
  window,
  workspace,
} from "vscode";

export const CHAT = "ampersat";
export const PROMPT = "ampersat-prompt";

/** Documents with other URI schemes are read-only copies, such as the old side of a diff. */
export const SELECTOR = ["file", "untitled"].flatMap((scheme) =>
  [CHAT, PROMPT].map((language) => ({ scheme, language })),
);

export function isServed(document: TextDocument): boolean {
  return SELECTOR.some(({ scheme, language }) => document.uri.scheme === scheme && document.languageId === language);
}

export function isChat(document: TextDocument): boolean {
  return isServed(document) && document.languageId === CHAT;
}

export function isChatFile(uri: string): boolean {
  return uri.endsWith(".chat.md");
}

/** Returns a chat's file name without its ending. */
export function titleOf({ path }: Uri): string {
  return posix.basename(path, ".chat.md");
}

export function isCode(document: TextDocument): boolean {
  return document.uri.scheme === "file" && !isServed(document);
}

/** The server may escape a URI differently from VS Code. */
export function canonical(uri: string): string {
  return Uri.parse(uri).toString();
}

export function documentAt(uri: string): TextDocument | undefined {
  const wanted = canonical(uri);
  return workspace.textDocuments.find((document) => document.uri.toString() === wanted);
}

/** Returns an editor in which a document is in sight: the active one, if it can. */
export function editorOf(uri: string): TextEditor | undefined {
  const document = documentAt(uri);
  return [window.activeTextEditor, ...window.visibleTextEditors].find(
    (editor) => editor && editor.document === document,
  );
}

export function uriOf({ input }: Tab): string | undefined {
  if (input instanceof TabInputTextDiff) return input.modified.toString();
  return input instanceof TabInputText ? input.uri.toString() : undefined;
}

export function tabs(): string[] {
  return [...new Set(window.tabGroups.all.flatMap((group) => group.tabs.flatMap((tab) => uriOf(tab) ?? [])))];
}

export function endOf(document: TextDocument) {
  return document.lineAt(document.lineCount - 1).range.end;
}

/** Lines are one-based and inclusive. A selection that stops at the start of a line leaves that line out. */
export function linesOf({ start, end }: Selection): [number, number] {
  return [start.line + 1, end.character === 0 && end.line > start.line ? end.line : end.line + 1];
}
