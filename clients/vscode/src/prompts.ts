// Sets the language `ampersat-prompt` on other tools' prompt files, and expands their mentions when they are saved.

import { tmpdir } from "node:os";
import { join } from "node:path";
import { CodeAction, CodeActionKind, Disposable, languages, type TextDocument, workspace, WorkspaceEdit } from "vscode";
import { TextDocumentSaveReason, WillSaveTextDocumentWaitUntilRequest } from "vscode-languageclient/node";
import { isCode, PROMPT } from "./documents";
import type { Server } from "./server";

/** Where Claude Code, Codex, Gemini CLI and Qwen Code put a prompt that they open in an editor. */
const KNOWN = [
  ...[tmpdir(), "/tmp", "**/claude-[0-9]*"].map((folder) => `${folder}/claude-prompt-*.md`),
  "**/.codex/editor/*.md",
  ...(process.env.CODEX_HOME ? [join(process.env.CODEX_HOME, "editor", "*.md")] : []),
  "**/{gemini,qwen}-edit-*/buffer.txt",
];
/** The defaults in package.json run this kind of action whenever the user saves a prompt. */
const ON_SAVE = CodeActionKind.Source.append("ampersat.expand");

export function claimPrompts(): Disposable {
  // Changing a document's language fires another open event. If the user changes the language back, leave it alone.
  const claimed = new WeakSet<TextDocument>();

  function claim(document: TextDocument): void {
    if (!isCode(document) || claimed.has(document)) return;
    const patterns = workspace.getConfiguration("ampersat").get<string[]>("promptPatterns", []);
    const selector = [...KNOWN, ...patterns.map((pattern) => (pattern.includes("/") ? pattern : `**/${pattern}`))].map(
      (pattern) => ({ pattern }),
    );
    if (languages.match(selector, document) === 0) return;
    claimed.add(document);
    void languages.setTextDocumentLanguage(document, PROMPT);
  }

  workspace.textDocuments.forEach(claim);
  return Disposable.from(
    workspace.onDidOpenTextDocument(claim),
    workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("ampersat.promptPatterns")) workspace.textDocuments.forEach(claim);
    }),
  );
}

/** VS Code gives `onWillSaveTextDocument` 1.5 s, but waits for a code action, even while the server starts. */
export function expandOnSave(server: Server): Disposable {
  server.middleware.willSaveWaitUntil = () => Promise.resolve([]);

  async function expansion(document: TextDocument): Promise<CodeAction[]> {
    const client = await server.ready();
    const params = { textDocument: { uri: document.uri.toString() }, reason: TextDocumentSaveReason.Manual };
    const edits = await client?.sendRequest(WillSaveTextDocumentWaitUntilRequest.type, params);
    if (!client || !edits?.length) return [];
    const action = new CodeAction("Expand mentions", ON_SAVE);
    action.edit = new WorkspaceEdit();
    action.edit.set(document.uri, await client.protocol2CodeConverter.asTextEdits(edits));
    return [action];
  }

  return languages.registerCodeActionsProvider(
    { language: PROMPT },
    { provideCodeActions: (document, _range, { only }) => (only?.value === ON_SAVE.value ? expansion(document) : []) },
    { providedCodeActionKinds: [ON_SAVE] },
  );
}
