// Keeps the server's copy of each open document up to date. The language client library would sync only chats, and
// would keep a document open for as long as VS Code does, which can be minutes after its tab has closed.

import { Disposable, type TabChangeEvent, type TextDocument, window, workspace } from "vscode";
import {
  DidChangeTextDocumentNotification,
  DidCloseTextDocumentNotification,
  DidOpenTextDocumentNotification,
  DidSaveTextDocumentNotification,
} from "vscode-languageclient/node";
import { documentAt, isCode, isServed, tabs, uriOf } from "./documents";
import type { Server } from "./server";

export function syncDocuments(server: Server): Disposable {
  const synced = new Set<TextDocument>();
  const skip = () => Promise.resolve();
  Object.assign(server.middleware, { didOpen: skip, didChange: skip, didSave: skip, didClose: skip });

  function open(document: TextDocument): void {
    const converter = server.running?.code2ProtocolConverter;
    if (!converter || synced.has(document) || !(isServed(document) || isCode(document))) return;
    synced.add(document);
    server.notify(DidOpenTextDocumentNotification.type, converter.asOpenTextDocumentParams(document));
  }

  function close(document: TextDocument): void {
    if (!synced.delete(document)) return;
    server.notify(DidCloseTextDocumentNotification.type, { textDocument: { uri: document.uri.toString() } });
  }

  function saved(document: TextDocument): void {
    if (!synced.has(document)) return;
    server.notify(DidSaveTextDocumentNotification.type, { textDocument: { uri: document.uri.toString() } });
  }

  function followTabs({ opened, closed }: TabChangeEvent): void {
    const shown = tabs();
    for (const uri of [...opened, ...closed].flatMap((tab) => uriOf(tab) ?? [])) {
      const document = documentAt(uri);
      if (document) (shown.includes(uri) ? open : close)(document);
    }
  }

  return Disposable.from(
    server.onStarted(() => {
      const shown = tabs();
      synced.clear();
      workspace.textDocuments.filter(({ uri }) => shown.includes(uri.toString())).forEach(open);
    }),
    workspace.onDidOpenTextDocument(open),
    workspace.onDidSaveTextDocument(saved),
    workspace.onDidCloseTextDocument(close),
    window.tabGroups.onDidChangeTabs(followTabs),
    window.onDidChangeVisibleTextEditors((editors) => editors.forEach(({ document }) => open(document))),
    workspace.onDidChangeTextDocument((event) => {
      const { document, contentChanges } = event;
      const converter = server.running?.code2ProtocolConverter;
      if (!converter || !synced.has(document) || contentChanges.length === 0) return;
      const params = converter.asChangeTextDocumentParams(event, document.uri, document.version);
      server.notify(DidChangeTextDocumentNotification.type, params);
    }),
  );
}
