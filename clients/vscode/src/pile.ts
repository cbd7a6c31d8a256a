// Shows the token chart in a panel when the user runs Explain.

import { randomUUID } from "node:crypto";
import { commands, Disposable, Uri, ViewColumn, type WebviewPanel, window } from "vscode";
import { pilePage, REPORT_COMMAND } from "./pilePage";
import * as protocol from "./protocol";
import type { Server } from "./server";

export function showPiles(server: Server): Disposable {
  let panel: WebviewPanel | undefined;
  let report: Uri | undefined;

  function show(pile: protocol.Pile): void {
    report = Uri.parse(pile.report);
    if (!panel) {
      // Open in the code's column, if there is one, so that the chat stays visible and no third column appears.
      const viewColumn = window.tabGroups.all.find((group) => !group.isActive)?.viewColumn ?? ViewColumn.Beside;
      const options = { enableScripts: false, enableCommandUris: [REPORT_COMMAND], localResourceRoots: [] };
      panel = window.createWebviewPanel("ampersat.pile", "What Is Sent", { viewColumn, preserveFocus: true }, options);
      panel.onDidDispose(() => (panel = undefined));
    }
    panel.webview.html = pilePage(pile.turns, randomUUID());
    panel.reveal(undefined, true);
  }

  return Disposable.from(
    server.onCreated((client) => client.onNotification(protocol.pile, show)),
    commands.registerCommand(
      REPORT_COMMAND,
      () => report && window.showTextDocument(report, { viewColumn: panel?.viewColumn }),
    ),
    new Disposable(() => void panel?.dispose()),
  );
}
