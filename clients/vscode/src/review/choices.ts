// Holds what the user keeps and skips in a review.

import type { Hunk, ReviewedFile, Verdict } from "../protocol";

export type Side = "before" | "after";

/** A run of lines, from 0, without `end`. */
export interface Lines {
  start: number;
  end: number;
}

export class HunkChoice {
  kept = true;

  constructor(
    readonly file: FileChoice,
    readonly index: number,
    readonly before: Lines,
    readonly after: Lines,
  ) {}

  get counts(): string {
    return countsOf([this]);
  }

  keep(kept: boolean): void {
    this.kept = kept;
    // A renamed file is still renamed when all of its hunks are skipped.
    this.file.kept = this.file.hunks.some((hunk) => hunk.kept) || (this.file.kept && this.file.change.oldUri !== null);
  }
}

export class FileChoice {
  kept = true;
  readonly hunks: HunkChoice[];

  constructor(
    readonly change: ReviewedFile,
    readonly index: number,
  ) {
    let shift = 0;
    this.hunks = change.hunks.map(({ start, end, lines }: Hunk, position) => {
      const after = { start: start + shift, end: start + shift + lines.length };
      shift = after.end - end;
      return new HunkChoice(this, position, { start, end }, after);
    });
  }

  /** The hunks that can be skipped one by one. A new or deleted file has none. */
  get parts(): HunkChoice[] {
    return this.change.before === null || this.change.after === null ? [] : this.hunks;
  }

  get counts(): string {
    return countsOf(this.hunks);
  }

  keep(kept: boolean): void {
    this.kept = kept;
    this.hunks.forEach((hunk) => (hunk.kept = kept));
  }

  /** Returns the hunk nearest to a line, or the file itself if it has no parts. */
  choiceAt(side: Side, line: number): Choice {
    const distance = ({ [side]: { start, end } }: HunkChoice) =>
      Math.max(start - line, line - Math.max(start, end - 1));
    return this.parts.toSorted((a, b) => distance(a) - distance(b))[0] ?? this;
  }

  /** Returns the place, after the change, of a line of the text before it. */
  lineAfter(line: number): number {
    const hunk = this.hunks.findLast(({ before }) => before.start <= line);
    if (!hunk) return line;
    return line < hunk.before.end ? hunk.after.start : line + hunk.after.end - hunk.before.end;
  }
}

export type Choice = FileChoice | HunkChoice;

export function verdictOf(files: FileChoice[]): Verdict {
  const kept = files.filter((file) => file.kept);
  return {
    files: kept.map(({ change, hunks }) => ({
      uri: change.uri,
      hunks: hunks.filter((hunk) => hunk.kept).map((hunk) => hunk.index),
    })),
  };
}

/** Says how much Accept would apply, as in `4 of 5 files, 1 hunk skipped`. */
export function summaryOf(files: FileChoice[], word: string): string {
  const kept = files.filter((file) => file.kept);
  const skipped = kept.flatMap((file) => file.parts).filter((hunk) => !hunk.kept).length;
  const share = kept.length < files.length ? `${kept.length} of ` : "";
  return share + counted(files.length, "file") + (skipped > 0 ? `, ${counted(skipped, "hunk")} ${word}` : "");
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

function countsOf(hunks: HunkChoice[]): string {
  const total = (side: Side) => hunks.reduce((sum, hunk) => sum + hunk[side].end - hunk[side].start, 0);
  return `+${total("after")} -${total("before")}`;
}
