// Finishes an applied or undone change: saves the files that had no unsaved text, and shows the first changed line.

import {
  commands,
  type Disposable,
  Range,
  type TextDocument,
  TextEditorRevealType,
  Uri,
  window,
  workspace,
} from "vscode";
import { documentAt } from "./documents";
import { codeColumn } from "./groups";
import { withoutLinks } from "./messages";
import * as protocol from "./protocol";
import type { Server } from "./server";

const SAVE_ACTIONS = [
  "editor.formatOnSave",
  "editor.codeActionsOnSave",
  "files.trimTrailingWhitespace",
  "files.trimFinalNewlines",
  "files.insertFinalNewline",
];

export function finishChanges(server: Server): Disposable {
  return server.onCreated((client) => client.onRequest(protocol.changed, finish));
}

async function finish({ clean, reveal }: protocol.Changed): Promise<null> {
  const documents = clean
    .flatMap((uri) => documentAt(uri) ?? [])
    .filter((document) => document.isDirty && workspace.getConfiguration("ampersat", document).get("saveAfterApply"));
  const saving = documents.filter((document) => !hasSaveActions(document)).map((document) => document.save());
  for (const document of documents.filter(hasSaveActions)) await saveWithoutActions(document);
  if (reveal) await showLine(reveal.uri, reveal.line);
  await Promise.allSettled(saving);
  const unsaved = documents.filter(({ isDirty }) => isDirty).map(({ uri }) => workspace.asRelativePath(uri));
  if (unsaved.length > 0) {
    const message = `Ampersat changed ${unsaved.join(", ")}, but could not save. Save before you run anything.`;
    void window.showWarningMessage(withoutLinks(message));
  }
  return null;
}

async function showLine(uri: string, line: number): Promise<void> {
  const selection = new Range(line, 0, line, 0);
  const options = { viewColumn: await codeColumn(uri), selection, preview: false };
  const editor = await window.showTextDocument(Uri.parse(uri), options);
  editor.revealRange(selection, TextEditorRevealType.InCenterIfOutsideViewport);
}

/** Whether saving would format or trim the file. That changes lines which nobody reviewed, and Undo would keep them. */
function hasSaveActions(document: TextDocument): boolean {
  const settings = workspace.getConfiguration(undefined, document);
  return SAVE_ACTIONS.some((name) => {
    const value = settings.get<boolean | object | null>(name);
    return typeof value === "object" ? Object.keys(value ?? {}).length > 0 : value;
  });
}

/** The only command that does this works on the active editor, so the file has to be shown. */
async function saveWithoutActions(document: TextDocument): Promise<void> {
  await window.showTextDocument(document, { viewColumn: await codeColumn(document.uri.toString()), preview: false });
  if (window.activeTextEditor?.document === document) {
    await commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  }
}
