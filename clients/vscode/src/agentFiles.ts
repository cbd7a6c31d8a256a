// Saves the open files before an agent's turn. VS Code reloads a file that has changed on disk by itself.

import { type Disposable, Uri, workspace } from "vscode";
import { isCode } from "./documents";
import * as protocol from "./protocol";
import type { Server } from "./server";

export function saveForAgents(server: Server): Disposable {
  return server.onCreated((client) => {
    client.onRequest(protocol.save, save);
    client.onRequest(protocol.reload, () => null);
  });
}

/** The server reports any file that is still unsaved afterwards. */
async function save({ folder }: { folder: string }): Promise<null> {
  // The server resolves links, so its folder may be spelled otherwise than the workspace's.
  const isInside = (uri: Uri) =>
    uri.path.startsWith(`${Uri.parse(folder).path}/`) || workspace.getWorkspaceFolder(uri) !== undefined;
  const unsaved = workspace.textDocuments.filter((each) => each.isDirty && !each.isUntitled && isCode(each));
  await Promise.allSettled(unsaved.filter(({ uri }) => isInside(uri)).map((document) => document.save()));
  return null;
}
