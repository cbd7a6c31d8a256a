// Makes a chat look like one: the user's messages and code blocks are tinted, markers are hidden until the cursor is on
// their line, and a few words beside a heading or in an empty draft say what the text alone does not.

import {
  type DecorationOptions,
  DecorationRangeBehavior,
  type DecorationRenderOptions,
  Disposable,
  Range,
  type TextEditor,
  ThemeColor,
  window,
  workspace,
} from "vscode";
import { endOf, isChat } from "./documents";
import { modifierKey, startOf } from "./messages";
import type { Statuses } from "./status";
import { type Message, messagesOf } from "./turns";

const DELAY_MS = 15;
const FOLDED_CHARACTERS = 60;
const FAINT = { color: new ThemeColor("ampersat.markerForeground"), fontWeight: "normal" };

/** A chat in an editor. `activity` is what its send is waiting for, if one is under way. */
interface View {
  editor: TextEditor;
  messages: Message[];
  activity: string | undefined;
}

const LOOKS: [DecorationRenderOptions, (view: View) => Range[] | DecorationOptions[]][] = [
  [{ isWholeLine: true, backgroundColor: new ThemeColor("ampersat.questionBackground") }, questions],
  [
    {
      isWholeLine: true,
      borderColor: new ThemeColor("ampersat.questionBorder"),
      borderStyle: "solid none none",
      borderWidth: "1px",
    },
    (view) => questions(view).map(({ start }) => new Range(start, start)),
  ],
  [
    { isWholeLine: true, backgroundColor: new ThemeColor("ampersat.codeBackground") },
    ({ messages }) => messages.flatMap(({ codeBlocks }) => codeBlocks),
  ],
  [{ opacity: "0", letterSpacing: "-1ch" }, syntaxAwayFromCursor],
  [{ before: FAINT }, asides],
  [{ after: FAINT }, emptyDraft],
];

export function drawTurns(statuses: Statuses): Disposable {
  const rangeBehavior = DecorationRangeBehavior.ClosedClosed;
  const looks = LOOKS.map(([look, where]) => ({
    type: window.createTextEditorDecorationType({ ...look, rangeBehavior }),
    where,
  }));
  let timer: NodeJS.Timeout | undefined;

  function draw(editor: TextEditor): void {
    const { document } = editor;
    const view = { editor, messages: messagesOf(document), activity: statuses.activity(document.uri.toString()) };
    for (const { type, where } of looks) editor.setDecorations(type, where(view));
  }

  function drawSoon(): void {
    timer ??= setTimeout(() => {
      timer = undefined;
      window.visibleTextEditors.filter(({ document }) => isChat(document)).forEach(draw);
    }, DELAY_MS);
  }

  drawSoon();
  return Disposable.from(
    ...looks.map(({ type }) => type),
    statuses.onChanged(drawSoon),
    workspace.onDidOpenTextDocument(drawSoon),
    workspace.onDidChangeTextDocument(({ document }) => isChat(document) && drawSoon()),
    window.onDidChangeVisibleTextEditors(drawSoon),
    window.onDidChangeTextEditorSelection(({ textEditor }) => isChat(textEditor.document) && drawSoon()),
    window.onDidChangeTextEditorVisibleRanges(({ textEditor }) => isChat(textEditor.document) && drawSoon()),
    new Disposable(() => clearTimeout(timer)),
  );
}

function questions({ editor, messages }: View): Range[] {
  const bottom = (message: Message) => (message === messages.at(-1) ? editor.document.lineCount - 1 : message.lastLine);
  return messages.filter(({ role }) => role === "user").map((one) => new Range(one.line, 0, bottom(one), 0));
}

/** A marker that has no heading stays, or nothing would show that a message starts there. */
function syntaxAwayFromCursor({ editor, messages }: View): Range[] {
  const cursors = editor.selections.map(({ active }) => active.line);
  return messages.filter(({ speaker, line }) => speaker && !cursors.includes(line)).flatMap(({ syntax }) => syntax);
}

/** Returns the words beside each heading: its marker's flags, and the start of a folded message. */
function asides({ editor, messages, activity }: View): DecorationOptions[] {
  // VS Code ignores a fold's `collapsedText`, and tells of a fold only by the gap that it leaves in the visible ranges.
  const folded = editor.visibleRanges.slice(0, -1).map(({ end }) => end.line);
  return messages.flatMap(({ attributes, line, text, syntax: [, { start }] }) => {
    const unfinished = activity === undefined ? "incomplete" : !text && `${activity}…`;
    const words = [
      attributes.includes("pin") && "pinned",
      attributes.includes("incomplete") && unfinished,
      folded.includes(line) && startOf(text, FOLDED_CHARACTERS),
    ].filter(Boolean);
    const renderOptions = { before: { contentText: `${words.join(" · ")}\u00a0` } };
    return words.length > 0 ? { range: new Range(start, start), renderOptions } : [];
  });
}

function emptyDraft({ editor: { document }, messages }: View): DecorationOptions[] {
  const [last, end] = [messages.at(-1), endOf(document)];
  const isEmpty = last ? last.role === "user" && !last.text && end.line > last.line : document.offsetAt(end) === 0;
  const contentText = `Type @ to mention, / for commands. ${modifierKey()}+Enter sends`;
  return isEmpty ? [{ range: new Range(end, end), renderOptions: { after: { contentText } } }] : [];
}
