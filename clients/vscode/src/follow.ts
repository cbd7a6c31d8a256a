// Scrolls to keep the end of a streaming reply visible, until the user scrolls away from it.

import { type Disposable, type Position, Range, type TextEditor, window } from "vscode";
import { endOf } from "./documents";

/** A draft that ends within this many lines of the reply is kept visible too. */
const NEAR_LINES = 8;

interface View {
  group: string;
  tip: Position;
  top: Position | undefined;
  away: boolean;
}

export class Follower implements Disposable {
  private readonly views = new WeakMap<TextEditor, View>();

  private readonly scrolling = window.onDidChangeTextEditorVisibleRanges(({ textEditor, visibleRanges }) => {
    const view = this.views.get(textEditor);
    const [top, bottom] = [visibleRanges[0]?.start, visibleRanges.at(-1)?.end];
    if (!view || !top || !bottom) return;
    // If the reply ends below the view, the user has not necessarily scrolled up: our own scrolling lags the text.
    if (view.tip.line < top.line) view.away = true;
    else if (view.tip.line <= bottom.line) view.away = false;
    else if (view.top && top.isBefore(view.top)) view.away = true;
    view.top = top;
  });

  show(editor: TextEditor, tip: Position, group: string): void {
    const known = this.views.get(editor);
    const away = known?.group === group && known.away;
    this.views.set(editor, { group, tip, top: editor.visibleRanges[0]?.start, away });
    const end = endOf(editor.document);
    if (!away) editor.revealRange(new Range(tip, end.line - tip.line <= NEAR_LINES ? end : tip));
  }

  dispose(): void {
    this.scrolling.dispose();
  }
}
