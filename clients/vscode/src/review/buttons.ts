// Keeps Accept and Cancel in the status bar during a review. An editor's title bar hides them when it loses the focus.

import { type Disposable, StatusBarAlignment, type StatusBarItem, ThemeColor, window } from "vscode";
import { warningsOf } from "./checklist";
import { counted, summaryOf } from "./choices";
import type { Diffs } from "./diffs";

export class Buttons implements Disposable {
  private readonly accept = button("accept", "Accept Review", "ampersat.review.accept", 3);
  private readonly cancel = button("cancel", "Cancel Review", "ampersat.review.cancel", 2);
  private readonly warnings = button("warnings", "Review Warnings", "ampersat.review.focus", 1);

  draw(diffs: Diffs | undefined): void {
    if (!diffs) {
      [this.accept, this.cancel, this.warnings].forEach((item) => item.hide());
      return;
    }
    const { made } = diffs.review;
    const effect = made ? "Undo what is skipped" : "Apply what is kept";
    this.accept.text = `$(check) ${made ? "Keep" : "Accept"} ${summaryOf(diffs.files, diffs.skipped)}`;
    this.accept.tooltip = `${effect} (${process.platform === "darwin" ? "Cmd" : "Ctrl"}+Enter in the review)`;
    this.accept.show();
    this.cancel.text = "$(close) Cancel";
    this.cancel.tooltip = "Change nothing (Escape in the review)";
    this.cancel.show();
    const warnings = warningsOf(diffs);
    this.warnings.text = `$(warning) ${counted(warnings.length, "warning")}`;
    this.warnings.tooltip = warnings.join("\n");
    this.warnings.backgroundColor = new ThemeColor("statusBarItem.warningBackground");
    if (warnings.length > 0) this.warnings.show();
  }

  dispose(): void {
    [this.accept, this.cancel, this.warnings].forEach((item) => item.dispose());
  }
}

function button(id: string, name: string, command: string, priority: number): StatusBarItem {
  return Object.assign(window.createStatusBarItem(id, StatusBarAlignment.Left, priority), { name, command });
}
