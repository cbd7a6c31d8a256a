// Tracks whether the completion menu is open. Any edit closes the menu, so a reply pauses while it is open. VS Code has
// no API for this, so it is inferred from our own completion requests and from what the user does next.

import { commands, Disposable, type TextDocument, TextEditorSelectionChangeKind, window, workspace } from "vscode";
import { isChat } from "./documents";
import type { Server } from "./server";

/** How long to wait, after a keystroke in a mention, for VS Code to request completions. */
const ASKING_MS = 700;
/** How long the menu is assumed to stay open. Focus can leave without any event, and a reply must not wait for ever. */
const OPEN_MS = 15_000;
const COMPLETABLE = /(@|^\/)\S*$/;

export class Menu implements Disposable {
  private open: { document: TextDocument; until: number } | undefined;
  private readonly subscriptions: Disposable;

  constructor(server: Server) {
    server.middleware.provideCompletionItem = async (document, position, context, token, next) => {
      const asked = this.expect(document, OPEN_MS);
      let found;
      try {
        found = await next(document, position, context, token);
        return found;
      } finally {
        const items = Array.isArray(found) ? found : found?.items;
        if (this.open === asked && !items?.length) this.expect(document, token.isCancellationRequested ? ASKING_MS : 0);
      }
    };
    this.subscriptions = Disposable.from(
      workspace.onDidChangeTextDocument(({ document, contentChanges: [change] }) => {
        if (!change || !isChat(document)) return;
        const cursor = window.activeTextEditor?.selection.active;
        const { start } = change.range;
        const typed = document.lineAt(start.line).text.slice(0, start.character) + change.text;
        if (start.line === cursor?.line) this.expect(document, COMPLETABLE.test(typed) ? ASKING_MS : 0);
      }),
      window.onDidChangeTextEditorSelection(({ kind, textEditor: { document, selection } }) => {
        const before = document.lineAt(selection.active.line).text.slice(0, selection.active.character);
        if (kind === TextEditorSelectionChangeKind.Mouse || !COMPLETABLE.test(before)) this.open = undefined;
      }),
      window.onDidChangeActiveTextEditor(() => (this.open = undefined)),
      commands.registerCommand("ampersat.menu.dismiss", () => {
        this.open = undefined;
        return commands.executeCommand("hideSuggestWidget");
      }),
    );
  }

  isOpenIn(document: TextDocument): boolean {
    return this.open?.document === document && Date.now() < this.open.until;
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private expect(document: TextDocument, milliseconds: number) {
    return (this.open = { document, until: Date.now() + milliseconds });
  }
}
