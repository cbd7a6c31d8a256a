// Lists a review's files and hunks with check boxes, below its notes and cautions, in a view of the side bar.

import {
  Disposable,
  EventEmitter,
  type TreeDataProvider,
  TreeItem,
  TreeItemCheckboxState,
  TreeItemCollapsibleState,
  ThemeIcon,
  window,
} from "vscode";
import { withoutIcons } from "../messages";
import { type Choice, FileChoice, HunkChoice } from "./choices";
import type { Diffs } from "./diffs";

export const SHOW_COMMAND = "ampersat.review.show";
/** A tree's message ignores line ends. Wide spaces fill the rest of a line, and those that do not fit are not shown. */
const LINE_BREAK = "\u3000".repeat(200);

export class Checklist implements TreeDataProvider<Choice>, Disposable {
  private readonly changed = new EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;

  private diffs: Diffs | undefined;
  private readonly view = window.createTreeView("ampersat.review", {
    treeDataProvider: this,
    manageCheckboxStateManually: true,
  });
  private readonly subscriptions: Disposable;

  constructor(keep: (choice: Choice, kept: boolean) => void) {
    this.subscriptions = Disposable.from(
      this.view,
      this.view.onDidChangeCheckboxState(({ items }) => {
        for (const [choice, state] of items) {
          keep(choice, state === TreeItemCheckboxState.Checked);
          // A clicked check box has the focus and would take Ctrl+Enter as another click, so the focus goes to its row.
          void this.view.reveal(choice, { select: false, focus: true });
        }
      }),
    );
  }

  draw(diffs: Diffs | undefined): void {
    this.diffs = diffs;
    // A tree's message wraps, whereas its rows are cut at the side bar's width.
    this.view.message = (diffs ? warningsOf(diffs) : []).map((warning) => `⚠ ${warning}`).join(LINE_BREAK);
    this.changed.fire(undefined);
  }

  /** Opens the side bar at this view, unless the review has only one hunk and no warnings. */
  async reveal(diffs: Diffs): Promise<void> {
    const [first, second] = diffs.files;
    if (first && (second || first.parts.length > 1 || warningsOf(diffs).length > 0)) {
      await this.view.reveal(first, { select: false, focus: false });
    }
  }

  getChildren(parent?: Choice): Choice[] {
    if (!parent) return this.diffs?.files ?? [];
    return parent instanceof FileChoice ? rowsOf(parent) : [];
  }

  getParent(choice: Choice): Choice | undefined {
    return choice instanceof HunkChoice ? choice.file : undefined;
  }

  getTreeItem(choice: Choice): TreeItem {
    const item = choice instanceof HunkChoice ? hunkItem(choice) : this.fileItem(choice);
    item.description = choice.kept ? choice.counts : this.diffs?.skipped;
    item.checkboxState = choice.kept ? TreeItemCheckboxState.Checked : TreeItemCheckboxState.Unchecked;
    item.command = { command: SHOW_COMMAND, title: "Show", arguments: [choice] };
    return item;
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private fileItem(file: FileChoice): TreeItem {
    const state = rowsOf(file).length > 0 ? TreeItemCollapsibleState.Expanded : TreeItemCollapsibleState.None;
    const item = new TreeItem(withoutIcons(file.change.name), state);
    item.resourceUri = this.diffs?.uriOf(file, "after");
    item.id = item.resourceUri?.toString();
    item.iconPath = file.change.cautions.length > 0 ? new ThemeIcon("warning") : ThemeIcon.File;
    item.tooltip = file.change.name;
    return item;
  }
}

export function warningsOf({ review }: Diffs): string[] {
  return [...review.notes, ...review.files.flatMap(({ cautions }) => cautions.map(({ message }) => message))];
}

/** A file's only hunk needs no row, unless it can be skipped while the file is still renamed. */
function rowsOf({ parts, change }: FileChoice): HunkChoice[] {
  return parts.length > 1 || change.oldUri !== null ? parts : [];
}

function hunkItem({ before }: HunkChoice): TreeItem {
  const several = before.end - before.start > 1;
  return new TreeItem(several ? `Lines ${before.start + 1}-${before.end}` : `Line ${before.start + 1}`);
}
