// Inserts a reply's text into its chat, without racing against the user's typing.

import {
  commands,
  Disposable,
  Range,
  type TextDocument,
  type TextEditor,
  window,
  workspace,
  WorkspaceEdit,
} from "vscode";
import { documentAt, editorOf, endOf, tabs } from "./documents";
import { Follower } from "./follow";
import { Menu } from "./menu";
import * as protocol from "./protocol";
import type { Server } from "./server";
import { messagesOf, openingOf } from "./turns";

export function placeReplies(server: Server): Disposable {
  const menu = new Menu(server);
  const follower = new Follower();
  const latest = new WeakMap<TextDocument, { group: string; version: number }>();
  /** The chats that were edited while their tab was hidden. */
  const editedHidden = new WeakSet<TextDocument>();
  let undoing = Promise.resolve();
  let undos = 0;

  async function place({ uri, version, range, text, group, follow }: protocol.Placement): Promise<boolean> {
    const document = documentAt(uri);
    if (document?.version !== version || !tabs().includes(document.uri.toString())) return false;
    if (menu.isOpenIn(document) || undos > 0) return false;

    const target = new Range(range.start.line, range.start.character, range.end.line, range.end.character);
    const editor = editorOf(uri);
    const before = latest.get(document);
    const newStep = before?.group !== group || before.version !== version;
    const rest = document.offsetAt(endOf(document)) - document.offsetAt(target.end);

    if (!(await (editor ? edit(editor, target, text, newStep) : editHidden(document, target, text)))) return false;
    latest.set(document, { group, version: version + 1 });
    if (!editor) editedHidden.add(document);

    if (editor && follow && document.version === version + 1) {
      follower.show(editor, document.positionAt(document.offsetAt(endOf(document)) - rest), group);
    }
    return true;
  }

  return Disposable.from(
    menu,
    follower,
    // A hidden tab remembers its cursor by line and column, which by now may be inside the reply.
    window.onDidChangeActiveTextEditor((editor) => {
      if (editor && editedHidden.delete(editor.document)) void commands.executeCommand("cursorBottom");
    }),
    commands.registerCommand("ampersat.chat.undo", () => {
      undos++;
      return (undoing = undoing.then(undoTyping, undoTyping).finally(() => undos--));
    }),
    server.onCreated((client) => {
      client.onRequest(protocol.place, async (placement) => ({ applied: await place(placement) }));
    }),
  );
}

/**
 * Undoes the user's last edit while a reply streams. The chunks that came after that edit are above it in the undo
 * history, so they are undone too, and the server puts them back.
 */
async function undoTyping(): Promise<void> {
  const document = window.activeTextEditor?.document;
  if (!document) return;
  const typed = () =>
    [openingOf(document), ...messagesOf(document).map(({ role, text }) => role === "user" && text)].join();
  const before = typed();
  let version;
  do {
    version = document.version;
    await commands.executeCommand("undo");
  } while (document.version !== version && typed() === before);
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
