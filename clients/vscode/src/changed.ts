// Finishes an applied or undone change: saves the files that had no unsaved text, and shows the first changed line.

import {
  CancellationTokenSource,
  commands,
  type Disposable,
  EndOfLine,
  Range,
  type TextDocument,
  TextEdit,
  TextEditorRevealType,
  Uri,
  window,
  workspace,
  WorkspaceEdit,
} from "vscode";
import { CreateFile, TextDocumentEdit, type WorkspaceEdit as ServerEdit } from "vscode-languageclient/node";
import { documentAt } from "./documents";
import { codeColumn } from "./groups";
import { withoutLinks } from "./messages";
import * as protocol from "./protocol";
import type { Server } from "./server";

export function finishChanges(server: Server): Disposable {
  server.middleware.workspace = {
    async handleApplyEdit(params, next) {
      const result = await next(params, new CancellationTokenSource().token);
      if ("applied" in result && result.applied) await keepLineEnds(params.edit);
      return result;
    },
  };
  return server.onCreated((client) => client.onRequest(protocol.changed, finish));
}

async function finish({ clean, reveal }: protocol.Changed): Promise<null> {
  const unsaved = [];
  for (const document of clean.flatMap((uri) => documentAt(uri) ?? [])) {
    if (!document.isDirty || !workspace.getConfiguration("ampersat", document).get("saveAfterApply")) continue;
    if (!(await saveExactly(document))) unsaved.push(workspace.asRelativePath(document.uri));
  }
  if (unsaved.length > 0) {
    const message = `Ampersat changed ${unsaved.join(", ")} in the editor, but could not save. Save before you run anything.`;
    void window.showWarningMessage(withoutLinks(message));
  }
  if (reveal) {
    const selection = new Range(reveal.line, 0, reveal.line, 0);
    const viewColumn = await codeColumn(reveal.uri);
    const editor = await window.showTextDocument(Uri.parse(reveal.uri), { viewColumn, selection, preview: false });
    editor.revealRange(selection, TextEditorRevealType.InCenterIfOutsideViewport);
  }
  return null;
}

/**
 * `TextDocument.save` runs formatters and trims whitespace, which would change lines that nobody reviewed and that
 * Undo would not restore. The only command that saves without them works on the active editor.
 */
async function saveExactly(document: TextDocument): Promise<boolean> {
  await window.showTextDocument(document, { viewColumn: await codeColumn(document.uri.toString()), preview: false });
  if (window.activeTextEditor?.document === document) {
    await commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  }
  return !document.isDirty;
}

/** VS Code gives a new file the platform's line ends, whichever its text has. Undo must restore a deleted file's own. */
async function keepLineEnds({ documentChanges = [] }: ServerEdit): Promise<void> {
  const created = new Set(documentChanges.filter((change) => CreateFile.is(change)).map(({ uri }) => uri));
  const fix = new WorkspaceEdit();
  for (const { textDocument, edits } of documentChanges.filter((change) => TextDocumentEdit.is(change))) {
    const document = created.has(textDocument.uri) ? documentAt(textDocument.uri) : undefined;
    const eol = edits.some((edit) => "newText" in edit && edit.newText.includes("\r\n"))
      ? EndOfLine.CRLF
      : EndOfLine.LF;
    if (document && document.eol !== eol) fix.set(document.uri, [TextEdit.setEndOfLine(eol)]);
  }
  if (fix.size > 0) await workspace.applyEdit(fix);
}
