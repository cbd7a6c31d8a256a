// Shows a review in VS Code's diff editors. Both sides are read-only copies, so a review edits no file.

import { randomUUID } from "node:crypto";
import {
  commands,
  Range,
  type Tab,
  type TextDocumentShowOptions,
  Uri,
  type ViewColumn,
  window,
  workspace,
} from "vscode";
import { uriOf } from "../documents";
import { allTabs, codeColumn, focusColumn } from "../groups";
import type { Review } from "../protocol";
import { FileChoice, type Side } from "./choices";

export const SCHEME = "ampersat-review";
/** The stable API does not say what a multi-file diff's tab holds, so the tab is recognised by this label. */
const LABEL = "Ampersat Review";

export class Diffs {
  readonly files: FileChoice[];
  private readonly id = randomUUID();
  private hasAppeared = false;

  constructor(readonly review: Review) {
    this.files = review.files.map((change, index) => new FileChoice(change, index));
  }

  /** The word for what the user does not keep. An agent's change is in the files already. */
  get skipped(): string {
    return this.review.made ? "to undo" : "skipped";
  }

  async open(preserveFocus: boolean): Promise<void> {
    const [first, second] = this.files;
    if (!first) return;
    const column = await codeColumn(first.change.oldUri ?? first.change.uri);
    if (second) await this.openAll(column);
    else await this.openOne(first, first.hunks[0]?.after.start ?? 0, { viewColumn: column, preserveFocus });
  }

  /** Call this whenever tabs change. Closing a tab that shows just one of several files does not close the review. */
  checkClosed(): boolean {
    const isShown = allTabs().some((tab) => isReviewTab(tab) && (this.files.length === 1 || !uriOf(tab)));
    this.hasAppeared ||= isShown;
    return this.hasAppeared && !isShown;
  }

  /** Shows one file at a line of its new text. The multi-file diff cannot be scrolled through the stable API. */
  async show(file: FileChoice, line: number): Promise<void> {
    const viewColumn = allTabs().find(isReviewTab)?.group.viewColumn;
    await this.openOne(file, line, { viewColumn, preview: this.files.length > 1, preserveFocus: true });
  }

  /** Returns the file and side that a document of this review shows. */
  locate(uri: Uri): { file: FileChoice; side: Side } | undefined {
    const [id, index, side] = uri.query.split(".");
    const file = uri.scheme === SCHEME && id === this.id ? this.files[Number(index)] : undefined;
    return file && { file, side: side === "before" ? "before" : "after" };
  }

  /** The copy keeps the file's name, from which VS Code chooses its syntax highlighting. */
  uriOf({ change, index }: FileChoice, side: Side): Uri {
    const real = Uri.parse(side === "before" ? (change.oldUri ?? change.uri) : change.uri);
    const path = `/${workspace.asRelativePath(real).replaceAll("\\", "/").replace(/^\/+/, "")}`;
    return Uri.from({ scheme: SCHEME, path, query: `${this.id}.${index}.${side}` });
  }

  private async openAll(column: ViewColumn): Promise<void> {
    // This command takes no options. It opens in the active group as a preview, which would replace a preview there.
    await focusColumn(column);
    await commands.executeCommand("workbench.action.keepEditor");
    const present = (file: FileChoice, side: Side) => (file.change[side] === null ? undefined : this.uriOf(file, side));
    const rows = this.files.map((file) => [
      Uri.parse(file.change.uri),
      present(file, "before"),
      present(file, "after"),
    ]);
    await commands.executeCommand("vscode.changes", LABEL, rows);
    await commands.executeCommand("workbench.action.keepEditor");
  }

  private async openOne(file: FileChoice, line: number, options: TextDocumentShowOptions): Promise<void> {
    const sides = [this.uriOf(file, "before"), this.uriOf(file, "after")];
    const title = `Review: ${file.change.name} (${file.counts})`;
    const selection = new Range(line, 0, line, 0);
    await commands.executeCommand("vscode.diff", ...sides, title, { preview: false, selection, ...options });
  }
}

export function isReviewTab(tab: Tab | undefined): boolean {
  if (!tab) return false;
  const uri = uriOf(tab);
  return uri ? uri.startsWith(`${SCHEME}:`) : tab.label.startsWith(LABEL);
}

export async function closeReviewTabs(): Promise<void> {
  const open = allTabs().filter(isReviewTab);
  if (open.length > 0) await window.tabGroups.close(open);
}
