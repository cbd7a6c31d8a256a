// Sends the draft as it was at the key press, however much later the server hears of it.

import { commands, type TextDocument, window, workspace } from "vscode";
import { endOf } from "./documents";
import type { Server } from "./server";

export const SEND = "ampersat.send";
export const WARM_UP = "warm up";

export async function sendDraft(server: Server, document: TextDocument): Promise<void> {
  let end = document.offsetAt(endOf(document));
  const typing = workspace.onDidChangeTextDocument((event) => {
    if (event.document !== document) return;
    for (const { rangeOffset, rangeLength, text } of event.contentChanges) {
      if (rangeOffset < end) end = Math.max(end - rangeLength, rangeOffset) + text.length;
    }
  });
  try {
    // The key has done this already, without a trip to the extension. A button has not.
    if (window.activeTextEditor?.document === document) {
      void commands.executeCommand("runCommands", { commands: ["hideSuggestWidget", "cursorBottom"] });
    }
    if (!(await server.ready())) return;
    const { line, character } = document.positionAt(end);
    await commands.executeCommand(SEND, document.uri.toString(), { line, character });
  } finally {
    typing.dispose();
  }
}

/** VS Code holds back a command's first use for a round trip, in which later keystrokes would overtake a Send. */
export function warmUpSend(): void {
  void commands.executeCommand("ampersat.chat.send", WARM_UP);
}
