// Opens the small chat in which the user says how to rewrite a selection, or in which a commit message is drafted.

import { commands, type TextEditor, type Uri, window } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import type { Chats } from "./chats";
import { inputBoxOf, isCommitMessage } from "./commitMessage";
import { isCode, linesOf } from "./documents";
import { tabOf } from "./groups";
import * as protocol from "./protocol";

export class Rewrites {
  private latest: (protocol.Mentioned & { chat: string }) | undefined;

  constructor(private readonly chats: Chats) {}

  /** With no new selection, this returns to the file's open rewrite, for a follow-up. */
  async start(client: LanguageClient, { document, selection, viewColumn }: TextEditor): Promise<void> {
    const uri = document.uri.toString();
    if (isCommitMessage(document)) {
      await this.draft(client, { uri, near: uri }, () => window.showTextDocument(document, viewColumn));
      return;
    }
    const lines = selection.isEmpty ? null : linesOf(selection);
    let { latest } = this;
    if (latest?.uri !== uri || !tabOf(latest.chat) || (lines && lines.join() !== latest.lines?.join())) {
      const chat = await client.sendRequest(protocol.rewrite, { uri, lines, commit: false, near: uri });
      latest = this.latest = { uri, lines, chat: chat.uri };
    }
    await this.chats.showSmall(latest.chat);
    // The chat has taken the lower part of the editor, where the selection may have been.
    window.visibleTextEditors.find((editor) => editor.document === document)?.revealRange(selection);
  }

  async draftInSourceControl(client: LanguageClient, root: Uri | undefined): Promise<void> {
    await this.draft(client, await inputBoxOf(root), () => commands.executeCommand("workbench.scm.focus"));
  }

  /** Asks for a commit message at once. `refocus` returns the user to the place where it will appear. */
  private async draft(client: LanguageClient, box: { uri: string; near: string }, refocus: () => Thenable<unknown>) {
    const { uri } = await client.sendRequest(protocol.rewrite, { ...box, lines: null, commit: true });
    const { document } = await this.chats.showSmall(uri);
    await refocus();
    await commands.executeCommand("ampersat.send", document.uri.toString());
  }
}

export function editorToRewrite(): TextEditor {
  const editor = window.activeTextEditor;
  if (editor && (isCode(editor.document) || isCommitMessage(editor.document))) return editor;
  throw new Error("Select some lines of a file first. If the file is new, save it once");
}
