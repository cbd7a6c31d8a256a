// Saves chats automatically, but not during a reply, because each save ends an undo step. The defaults for chats in
// package.json do the rest: they save on closing without asking, and turn off formatting and whitespace trimming.

import { Disposable, workspace } from "vscode";
import { documentAt, isChat } from "./documents";
import type { Statuses } from "./status";

const QUIET_MS = 1000;

export function saveChats(statuses: Statuses): Disposable {
  const timers = new Map<string, NodeJS.Timeout>();

  function save(uri: string): void {
    timers.delete(uri);
    const document = documentAt(uri);
    // `isDirty` is wrongly false if the user typed while the last save was under way. Saving a clean chat does nothing.
    if (!document || document.isUntitled || !isChat(document) || statuses.isSending(uri)) return;
    if (workspace.getConfiguration("files", document).get("autoSave") !== "off") void document.save();
  }

  function saveSoon(uri: string): void {
    clearTimeout(timers.get(uri));
    timers.set(uri, setTimeout(save, QUIET_MS, uri));
  }

  return Disposable.from(
    statuses.onChanged(saveSoon),
    workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length > 0 && isChat(document)) saveSoon(document.uri.toString());
    }),
    new Disposable(() => timers.forEach(clearTimeout)),
  );
}
