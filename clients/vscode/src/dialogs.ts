// Shows what the server asks for: pick lists, input boxes, messages and documents.

import { type Disposable, Range, Uri, window } from "vscode";
import { MessageType, ShowMessageNotification, ShowMessageRequest } from "vscode-languageclient/node";
import type { Chats } from "./chats";
import { isChatFile } from "./documents";
import { codeColumn } from "./groups";
import { withoutIcons, withoutLinks } from "./messages";
import * as protocol from "./protocol";
import type { Server } from "./server";

export function showDialogs(server: Server, chats: Chats): Disposable {
  server.middleware.window = {
    async showDocument({ uri, selection, takeFocus }) {
      if (takeFocus && isChatFile(uri)) await chats.show(uri);
      else {
        await window.showTextDocument(Uri.parse(uri), {
          viewColumn: await codeColumn(uri),
          preserveFocus: !takeFocus,
          selection: selection && new Range(selection.start.line, 0, selection.start.line, 0),
        });
      }
      return { success: true };
    },
  };
  return server.onCreated((client) => {
    client.onRequest(protocol.pick, pick);
    client.onRequest(protocol.input, input);
    // The library's own handlers would let a provider's error message put a command link in a notification.
    client.onNotification(
      ShowMessageNotification.type,
      ({ type, message }) => void shower(type)(withoutLinks(message)),
    );
    client.onRequest(ShowMessageRequest.type, async ({ type, message, actions = [] }) => {
      return (await shower(type)(withoutLinks(message), ...actions)) ?? null;
    });
  });
}

function shower(type: MessageType): typeof window.showInformationMessage {
  if (type === MessageType.Error) return window.showErrorMessage;
  return type === MessageType.Warning ? window.showWarningMessage : window.showInformationMessage;
}

async function pick({ title, items }: protocol.Pick): Promise<{ index: number } | null> {
  const rows = items.map(({ label, detail }, index) => ({
    index,
    label: withoutIcons(label),
    description: withoutIcons(detail ?? ""),
  }));
  const chosen = await window.showQuickPick(rows, { title, matchOnDescription: true, ignoreFocusOut: true });
  return chosen ? { index: chosen.index } : null;
}

/** The box stays open while the user fetches a key from another window. */
async function input({ title, prompt, secret }: protocol.Input): Promise<{ text: string } | null> {
  const options = { title, prompt: withoutLinks(prompt), password: secret, ignoreFocusOut: true };
  const text = await window.showInputBox(options);
  return text === undefined ? null : { text };
}
