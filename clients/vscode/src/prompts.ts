// Giving other tools' prompt files our language, by the user's patterns.

import { Disposable, languages, type TextDocument, workspace } from "vscode";
import { isCode, PROMPT } from "./documents";

export function claimPrompts(): Disposable {
  // Changing a language opens the document again, and a user who changes it back should be obeyed.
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
