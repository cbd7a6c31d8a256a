// Sets the language `ampersat-prompt` on files that match `ampersat.promptPatterns`.

import { Disposable, languages, type TextDocument, workspace } from "vscode";
import { isCode, PROMPT } from "./documents";

export function claimPrompts(): Disposable {
  // Changing a document's language fires another open event. If the user changes the language back, leave it alone.
  const claimed = new WeakSet<TextDocument>();

  function claim(document: TextDocument): void {
    if (!isCode(document) || claimed.has(document)) return;
    const patterns = workspace.getConfiguration("ampersat").get<string[]>("promptPatterns", []);
    const selector = patterns.map((pattern) => ({ pattern: pattern.includes("/") ? pattern : `**/${pattern}` }));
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
