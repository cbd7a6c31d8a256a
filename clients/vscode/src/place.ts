// Inserts a reply's text into its chat, without racing against the user's typing.

import {
  Disposable,
  Range,
  Selection,
  type TextDocument,
  type TextEditor,
  window,
  workspace,
  WorkspaceEdit,
} from "vscode";
import { documentAt, endOf, tabs } from "./documents";
import { Follower } from "./follow";
import { Menu } from "./menu";
import * as protocol from "./protocol";
import type { Server } from "./server";

const MARKER = "<!-- chat:";

export function placeReplies(server: Server): Disposable {
  const menu = new Menu(server);
  const follower = new Follower();
  const latest = new WeakMap<TextDocument, { group: string; version: number }>();

  async function place({ uri, version, range, text, group, follow }: protocol.Placement): Promise<boolean> {
    const document = documentAt(uri);
    if (document?.version !== version || !tabs().includes(document.uri.toString())) return false;
    if (menu.isOpenIn(document)) return false;

    const target = new Range(range.start.line, range.start.character, range.end.line, range.end.character);
    const editor = editorOf(document);
    const before = latest.get(document);
    const newStep = before?.group !== group || before.version !== version;
    const movesCursor = editor && text.includes(`${MARKER}user`) && isInDraft(editor, target);
    const rest = document.offsetAt(endOf(document)) - document.offsetAt(target.end);

    if (!(await (editor ? edit(editor, target, text, newStep) : editHidden(document, target, text)))) return false;
    latest.set(document, { group, version: version + 1 });

    const undisturbed = document.version === version + 1;
    const end = new Selection(endOf(document), endOf(document));
    if (movesCursor && undisturbed && !editor.selection.isEqual(end)) editor.selection = end;
    if (editor && follow && undisturbed) {
      follower.show(editor, document.positionAt(document.offsetAt(end.active) - rest), group);
    }
    return true;
  }

  return Disposable.from(
    menu,
    follower,
    server.onCreated((client) => {
      client.onRequest(protocol.place, async (placement) => ({ applied: await place(placement) }));
    }),
  );
}

function editorOf(document: TextDocument): TextEditor | undefined {
  return [window.activeTextEditor, ...window.visibleTextEditors].find((editor) => editor?.document === document);
}

/** Whether the cursor is in the last message, and the edit is at the end of that message. */
function isInDraft({ document, selection }: TextEditor, target: Range): boolean {
  const end = endOf(document);
  const below = document.getText(new Range(selection.active.line + 1, 0, end.line + 1, 0));
  return !below.includes(MARKER) && !document.getText(new Range(target.end, end)).trim();
}

/** Unlike a workspace edit, this checks the version and applies in one step, and can join the last undo step. */
async function edit(editor: TextEditor, target: Range, text: string, undoStopBefore: boolean): Promise<boolean> {
  try {
    return await editor.edit(
      // Replacing an empty range would select the new text if the cursor were there.
      (builder) => (target.isEmpty ? builder.insert(target.start, text) : builder.replace(target, text)),
      { undoStopBefore, undoStopAfter: false },
    );
  } catch {
    // The editor was closed or hidden meanwhile.
    return false;
  }
}

async function editHidden(document: TextDocument, target: Range, text: string): Promise<boolean> {
  const change = new WorkspaceEdit();
  change.replace(document.uri, target, text);
  return workspace.applyEdit(change);
}
