// Marks a review's diffs with what is kept or skipped, and with the cautions.

import {
  type DecorationOptions,
  type Disposable,
  MarkdownString,
  OverviewRulerLane,
  Range,
  type TextEditor,
  ThemeColor,
  window,
} from "vscode";
import { type Choice, type FileChoice, HunkChoice, type Side } from "./choices";
import type { Diffs } from "./diffs";

export const TOGGLE_COMMAND = "ampersat.review.toggle";

const MARGIN = "0 0 0 2em";
const WARNING = new ThemeColor("editorWarning.foreground");

/** This draws with decorations, because a diff editor hides code lenses unless the user turns them on. */
export class Marks implements Disposable {
  private readonly looks = {
    states: window.createTextEditorDecorationType({
      after: { margin: MARGIN, fontStyle: "italic", color: new ThemeColor("editorCodeLens.foreground") },
    }),
    links: window.createTextEditorDecorationType({}),
    skipped: window.createTextEditorDecorationType({ opacity: "0.45", textDecoration: "line-through" }),
    cautions: window.createTextEditorDecorationType({
      after: { margin: MARGIN, color: WARNING },
      overviewRulerColor: WARNING,
      overviewRulerLane: OverviewRulerLane.Full,
    }),
  };

  draw(diffs: Diffs): void {
    for (const editor of window.visibleTextEditors) {
      const shown = diffs.locate(editor.document.uri);
      // The marks go on the new text, which the inline view shows too. A deleted file may have only its old text.
      if (shown && (shown.side === "after" || shown.file.change.after === null)) {
        this.mark(editor, shown.file, shown.side, diffs.skipped);
      }
    }
  }

  dispose(): void {
    Object.values(this.looks).forEach((look) => look.dispose());
  }

  private mark(editor: TextEditor, file: FileChoice, side: Side, skipped: string): void {
    const { document } = editor;
    const lineAt = (line: number) => document.lineAt(Math.min(line, document.lineCount - 1)).range;
    const label = (line: number, contentText: string): DecorationOptions => ({
      range: new Range(lineAt(line).end, lineAt(line).end),
      renderOptions: { after: { contentText } },
    });
    const choices = (file.parts.length > 0 ? file.parts : [file]).map((choice: Choice) => {
      const { start, end } = choice instanceof HunkChoice ? choice[side] : { start: 0, end: document.lineCount };
      return { choice, start, hasLines: end > start, range: lineAt(start).union(lineAt(Math.max(start, end - 1))) };
    });
    // Each line gets one label, because VS Code shows two in either order, and a long caution would hide the state.
    const labels = new Map(choices.map(({ choice, start }) => [start, stateOf(choice, skipped)]));
    const warned = new Set<number>();
    for (const { line, message } of file.change.cautions) {
      const place = line === null ? (choices[0]?.start ?? 0) : side === "after" ? file.lineAfter(line) : line;
      labels.set(place, `${labels.get(place) ?? ""} ⚠ ${message}`);
      warned.add(place);
    }
    const all = [...labels].map(([line, text]) => ({ isWarned: warned.has(line), ...label(line, text) }));
    editor.setDecorations(
      this.looks.states,
      all.filter(({ isWarned }) => !isWarned),
    );
    editor.setDecorations(
      this.looks.cautions,
      all.filter(({ isWarned }) => isWarned),
    );
    editor.setDecorations(
      this.looks.links,
      choices.map(({ choice, range }) => ({ range, hoverMessage: linksOf(choice) })),
    );
    editor.setDecorations(
      this.looks.skipped,
      choices.filter(({ choice, hasLines }) => hasLines && !choice.kept).map(({ range }) => range),
    );
  }
}

function stateOf(choice: Choice, skipped: string): string {
  const what = choice instanceof HunkChoice ? "hunk" : wholeChange(choice);
  return choice.kept ? `✓ ${what} kept` : `✗ ${what} ${skipped}`;
}

function wholeChange({ change }: FileChoice): string {
  if (change.before === null) return "new file";
  if (change.after === null) return "deletion";
  return change.oldUri === null ? "change" : "rename";
}

function linksOf(choice: Choice): MarkdownString {
  const link = ({ kept }: Choice, noun: string, key: string, place: number[]) => {
    const target = `command:${TOGGLE_COMMAND}?${encodeURIComponent(JSON.stringify(place))}`;
    return `[${kept ? "Skip" : "Keep"} this ${noun}](${target}) (${key})`;
  };
  const file = choice instanceof HunkChoice ? choice.file : choice;
  const links = [link(file, "file", "Shift+Space", [file.index])];
  if (choice instanceof HunkChoice) links.unshift(link(choice, "hunk", "Space", [file.index, choice.index]));
  const text = new MarkdownString(links.join(" · "));
  text.isTrusted = { enabledCommands: [TOGGLE_COMMAND] };
  return text;
}
