// Tells the server what the user is looking at: tabs, the active file, the selection and problems.

import { DiagnosticSeverity, Disposable, languages, type TextEditor, window } from "vscode";
import { documentAt, isChatFile, isCode, isServed, linesOf, tabs } from "./documents";
import * as protocol from "./protocol";
import type { Server } from "./server";

const DELAY_MS = 150;
const MAX_PROBLEMS = 1000;

export class EditorState implements Disposable {
  /** The last editor that showed code. It stays the active file while the user writes in a chat. */
  private code: TextEditor | undefined;
  private readonly changed = new Set<keyof protocol.EditorState>();
  private timer: NodeJS.Timeout | undefined;
  private readonly subscriptions: Disposable;

  constructor(private readonly server: Server) {
    [...window.visibleTextEditors, window.activeTextEditor].forEach((editor) => this.look(editor));
    this.subscriptions = Disposable.from(
      server.onStarted(() => this.change("tabs", "active", "cursor", "selection", "problems")),
      window.tabGroups.onDidChangeTabs(({ opened, closed }) => {
        if (opened.length + closed.length > 0) this.change("tabs", "active", "cursor", "selection");
      }),
      window.onDidChangeActiveTextEditor((editor) => this.look(editor)),
      window.onDidChangeTextEditorSelection(({ textEditor }) => {
        if (textEditor === this.code) this.change("cursor", "selection");
      }),
      languages.onDidChangeDiagnostics(({ uris }) => {
        if (uris.some((uri) => isReported(uri.toString()))) this.change("problems");
      }),
    );
  }

  /** Sends any pending report immediately. */
  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.changed.size === 0 || !this.server.running) return;
    const shown = tabs();
    const editor = this.code && shown.includes(this.code.document.uri.toString()) ? this.code : undefined;
    const readers = {
      tabs: () => shown.filter(isReported),
      active: () => editor?.document.uri.toString() ?? null,
      cursor: () => (editor ? { uri: editor.document.uri.toString(), line: editor.selection.active.line + 1 } : null),
      selection: () => selectionIn(editor),
      problems,
    };
    this.server.notify(protocol.editorState, Object.fromEntries([...this.changed].map((key) => [key, readers[key]()])));
    this.changed.clear();
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }

  private look(editor: TextEditor | undefined): void {
    if (!editor || !isCode(editor.document)) return;
    this.code = editor;
    this.change("active", "cursor", "selection");
  }

  private change(...keys: (keyof protocol.EditorState)[]): void {
    keys.forEach((key) => this.changed.add(key));
    this.timer ??= setTimeout(() => this.flush(), DELAY_MS);
  }
}

function isReported(uri: string): boolean {
  const document = documentAt(uri);
  return uri.startsWith("file:") && !(document ? isServed(document) : isChatFile(uri));
}

function selectionIn(editor: TextEditor | undefined): protocol.EditorState["selection"] {
  if (!editor || editor.selection.isEmpty) return null;
  const { document, selection } = editor;
  const [first, last] = linesOf(selection);
  return { uri: document.uri.toString(), first, last, text: document.getText(selection) };
}

/** The most severe problems come first, so that they are kept if the list is cut to the limit. */
function problems(): protocol.EditorState["problems"] {
  return languages
    .getDiagnostics()
    .filter(([uri, found]) => found.length > 0 && isReported(uri.toString()))
    .flatMap(([uri, found]) => found.map((problem) => ({ uri, problem })))
    .sort((a, b) => a.problem.severity - b.problem.severity)
    .slice(0, MAX_PROBLEMS)
    .map(({ uri, problem }) => ({
      uri: uri.toString(),
      line: problem.range.start.line + 1,
      severity: DiagnosticSeverity[problem.severity].toLowerCase(),
      message: problem.message,
      source: problem.source ?? "",
    }));
}
