// Answers `ampersat/review`: opens the diffs, waits for the user to decide, and closes them.

import { type CancellationToken, commands, Disposable, type Uri, window, workspace } from "vscode";
import { canonical } from "../documents";
import { focusColumn, tabOf } from "../groups";
import * as protocol from "../protocol";
import type { Server } from "../server";
import { draftOf } from "../turns";
import { Buttons } from "./buttons";
import { Checklist, SHOW_COMMAND } from "./checklist";
import { type Choice, HunkChoice, verdictOf } from "./choices";
import { closeReviewTabs, Diffs, isReviewTab, SCHEME } from "./diffs";
import { Marks, TOGGLE_COMMAND } from "./marks";

export class Reviews implements Disposable {
  private diffs: Diffs | undefined;
  /** Ends the newest review, whether it is open or still waits for an older one to close. */
  private decide: (verdict: protocol.Verdict | null) => void = () => undefined;
  /** Settles when the newest review's tabs have closed. A reloaded window starts by closing those it restored. */
  private closed: Promise<unknown> = closeReviewTabs().catch(() => undefined);

  private readonly marks = new Marks();
  private readonly buttons = new Buttons();
  private readonly checklist = new Checklist((choice, kept) => this.keep(choice, kept));
  private readonly subscriptions: Disposable;

  constructor(server: Server) {
    this.subscriptions = Disposable.from(
      this.marks,
      this.buttons,
      this.checklist,
      server.onCreated((client) => client.onRequest(protocol.review, (review, token) => this.ask(review, token))),
      server.onStopped(() => this.decide(null)),
      workspace.registerTextDocumentContentProvider(SCHEME, { provideTextDocumentContent: (uri) => this.textAt(uri) }),
      window.onDidChangeVisibleTextEditors(() => this.diffs && this.marks.draw(this.diffs)),
      window.tabGroups.onDidChangeTabs(() => this.followTabs()),
      window.tabGroups.onDidChangeTabGroups(() => this.followTabs()),
      commands.registerCommand("ampersat.review.accept", () => this.diffs && this.decide(verdictOf(this.diffs.files))),
      commands.registerCommand("ampersat.review.cancel", () => this.decide(null)),
      commands.registerCommand("ampersat.review.toggleHunk", () => this.toggle(this.atCursor()?.hunk)),
      commands.registerCommand("ampersat.review.toggleFile", () => this.toggle(this.atCursor()?.file)),
      commands.registerCommand(TOGGLE_COMMAND, (file: number, hunk?: number) => {
        const choice = this.diffs?.files[file];
        this.toggle(hunk === undefined ? choice : choice?.hunks[hunk]);
      }),
      commands.registerCommand(SHOW_COMMAND, (choice: Choice) => {
        const [file, hunk] = choice instanceof HunkChoice ? [choice.file, choice] : [choice, choice.hunks[0]];
        return this.diffs?.show(file, hunk?.after.start ?? 0);
      }),
    );
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private ask(review: protocol.Review, token: CancellationToken): Promise<protocol.Verdict | null> {
    this.decide(null);
    const decision = new Promise<protocol.Verdict | null>((resolve) => {
      this.decide = resolve;
      token.onCancellationRequested(() => resolve(null));
    });
    const answer = this.closed.then(() => this.run(new Diffs(review), decision));
    this.closed = answer.catch(() => undefined);
    return answer;
  }

  private async run(diffs: Diffs, decision: Promise<protocol.Verdict | null>): Promise<protocol.Verdict | null> {
    const { chat, inPlace } = diffs.review;
    let verdict;
    try {
      await this.show(diffs);
      // A rewrite's review opens by itself. It must not take the keys of a user who is typing a follow-up.
      const isTyping = inPlace && isTypingIn(chat);
      await diffs.open(isTyping);
      // VS Code makes the diff's group the active one even when it leaves the focus where it was.
      if (isTyping) await returnTo(chat);
      await this.checklist.reveal(diffs);
      verdict = await decision;
    } finally {
      await this.show(undefined);
      await closeReviewTabs();
    }
    if (!verdict && !inPlace) await returnTo(chat);
    return verdict;
  }

  private async show(diffs: Diffs | undefined): Promise<void> {
    this.diffs = diffs;
    this.draw();
    await commands.executeCommand("setContext", "ampersat.reviewing", diffs !== undefined);
  }

  private draw(): void {
    this.buttons.draw(this.diffs);
    this.checklist.draw(this.diffs);
    if (this.diffs) this.marks.draw(this.diffs);
  }

  private followTabs(): void {
    const active = isReviewTab(window.tabGroups.activeTabGroup.activeTab);
    void commands.executeCommand("setContext", "ampersat.inReview", active);
    if (this.diffs?.checkClosed()) this.decide(null);
  }

  private textAt(uri: Uri): string {
    const shown = this.diffs?.locate(uri);
    return shown?.file.change[shown.side] ?? "";
  }

  private atCursor(): { file: Choice; hunk: Choice } | undefined {
    const editor = window.activeTextEditor;
    const shown = editor && this.diffs?.locate(editor.document.uri);
    if (shown) return { file: shown.file, hunk: shown.file.choiceAt(shown.side, editor.selection.active.line) };
    void window.showInformationMessage(
      "Put the cursor in a file's new text first. For a deleted file, use its check box in the side bar.",
    );
    return undefined;
  }

  private toggle(choice: Choice | undefined): void {
    if (choice) this.keep(choice, !choice.kept);
  }

  private keep(choice: Choice, kept: boolean): void {
    choice.keep(kept);
    this.draw();
  }
}

async function returnTo(chat: string): Promise<void> {
  const tab = tabOf(chat);
  if (tab?.isActive) await focusColumn(tab.group.viewColumn);
}

function isTypingIn(chat: string): boolean {
  const document = window.activeTextEditor?.document;
  return document?.uri.toString() === canonical(chat) && draftOf(document) !== "";
}
