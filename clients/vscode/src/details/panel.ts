// Shows the Details panel, which answers "what did the model see?" for a reply or for the draft.

import { commands, Disposable, Range, Uri, ViewColumn, type WebviewPanel, window } from "vscode";
import * as protocol from "../protocol";
import type { Server } from "../server";
import { detailsPage, REPORT_COMMAND, SOURCE_COMMAND } from "./page";

export function showDetails(server: Server): Disposable {
  let panel: WebviewPanel | undefined;
  let shown: protocol.Pile | undefined;

  function show(pile: protocol.Pile): void {
    shown = pile;
    if (!panel) {
      // Open in the code's column, if there is one, so that the chat stays visible and no third column appears.
      const viewColumn = window.tabGroups.all.find((group) => !group.isActive)?.viewColumn ?? ViewColumn.Beside;
      const enableCommandUris = [REPORT_COMMAND, SOURCE_COMMAND];
      const options = {
        enableCommandUris,
        enableFindWidget: true,
        retainContextWhenHidden: true,
        localResourceRoots: [],
      };
      panel = window.createWebviewPanel("ampersat.pile", "Details", { viewColumn, preserveFocus: true }, options);
      panel.onDidDispose(() => (panel = undefined));
    }
    panel.webview.html = detailsPage(pile);
    panel.reveal(undefined, true);
  }

  function open(uri: string | null | undefined, line?: number | null): unknown {
    const selection = line ? new Range(line - 1, 0, line - 1, 0) : undefined;
    return uri && commands.executeCommand("vscode.open", Uri.parse(uri), { viewColumn: panel?.viewColumn, selection });
  }

  return Disposable.from(
    server.onCreated((client) => client.onNotification(protocol.pile, show)),
    commands.registerCommand(REPORT_COMMAND, () => open(shown?.report)),
    commands.registerCommand(SOURCE_COMMAND, (index: number) => {
      const piece = shown?.details.pieces[index];
      return open(piece?.uri, piece?.line);
    }),
    new Disposable(() => void panel?.dispose()),
  );
}
