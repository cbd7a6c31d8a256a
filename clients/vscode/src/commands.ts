// Registers the commands for the palette, the keys and the menus. The server's commands are named like `ampersat.send`
// and take a chat's URI. These are named like `ampersat.chat.send`, and work out which chat is meant.

import { commands, Disposable, type SecretStorage, type SourceControl, Uri, window, workspace } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { Chats, lookedAt } from "./chats";
import { isServed, tabs } from "./documents";
import { forgetKey, setKey } from "./keys";
import { causeOf, withoutIcons } from "./messages";
import * as protocol from "./protocol";
import { editorToRewrite, Rewrites } from "./rewrite";
import type { Server } from "./server";
import type { Statuses } from "./status";

export function registerCommands(server: Server, statuses: Statuses, secrets: SecretStorage): Disposable {
  const chats = new Chats();
  const rewrites = new Rewrites(chats);

  async function withServer(action: (client: LanguageClient) => Thenable<unknown>): Promise<void> {
    const client = await server.ready();
    if (client) await action(client);
  }

  function onServer(command: string) {
    return (clicked: unknown) => {
      const uri = chatMeant(clicked);
      return withServer(() => commands.executeCommand(command, uri));
    };
  }

  const table: Record<string, (first: unknown, second: unknown) => unknown> = {
    "chat.new": () => {
      const looked = lookedAt();
      return withServer((client) => chats.create(client, looked?.lines ? looked : null));
    },
    "chat.open": () => withServer((client) => chats.pick(client)),
    "chat.add": () => {
      const looked = lookedAt();
      if (!looked) throw new Error("Put the cursor in a saved file first, or select some of its lines");
      return withServer((client) => chats.add(client, [looked]));
    },
    "chat.addFiles": (clicked, selected) => {
      const uris = [Array.isArray(selected) && selected.length > 0 ? selected : clicked].flat().filter(isUri);
      return withServer((client) =>
        chats.add(
          client,
          uris.map((uri) => ({ uri: uri.toString(), lines: null })),
        ),
      );
    },
    "chat.send": onServer("ampersat.send"),
    "chat.stop": () => statuses.sending && commands.executeCommand("ampersat.stop", statuses.sending),
    "chat.explain": onServer("ampersat.explain"),
    "chat.copy": onServer("ampersat.copy"),
    "chat.pickModel": (clicked) => {
      const uri = chatMeant(clicked);
      return withServer((client) => pickModel(client, uri));
    },
    "changes.apply": () => {
      const uri = chatMeant(undefined);
      const line = window.activeTextEditor?.selection.active.line;
      return withServer(() => commands.executeCommand("ampersat.applyAt", uri, line));
    },
    "changes.applyAll": onServer("ampersat.applyAll"),
    "changes.undo": () => {
      const uri = projectMeant();
      return withServer(() => commands.executeCommand("ampersat.undo", uri));
    },
    "changes.rewrite": () => {
      const editor = editorToRewrite();
      return withServer((client) => rewrites.start(client, editor));
    },
    // The button in Source Control's title bar passes its repository.
    "changes.draftCommit": (clicked) =>
      withServer((client) => rewrites.draftInSourceControl(client, (clicked as SourceControl | undefined)?.rootUri)),
    "prompt.expand": onServer("ampersat.expand"),
    "keys.set": () => setKey(secrets),
    "keys.forget": () => forgetKey(secrets),
    "server.restart": () => server.restart(),
    "server.log": () => server.log.show(),
  };

  const registered = Object.entries(table).map(([name, run]) =>
    commands.registerCommand(`ampersat.${name}`, async (first: unknown, second: unknown) => {
      try {
        await run(first, second);
      } catch (error) {
        void window.showErrorMessage(causeOf(error));
      }
    }),
  );
  return Disposable.from(chats, ...registered);
}

function isUri(value: unknown): value is Uri {
  return value instanceof Uri;
}

/** Returns the chat's URI. A button in an editor's title bar passes its own document, which may not be active. */
function chatMeant(clicked: unknown): string {
  if (isUri(clicked)) return clicked.toString();
  const document = window.activeTextEditor?.document;
  if (!document || !isServed(document)) throw new Error('Put the cursor in a chat first, or run "Ampersat: New Chat"');
  return document.uri.toString();
}

/** Returns a URI from which the server can tell the project: the active file, another open one, or the folder. */
function projectMeant(): string {
  const candidates = [
    window.activeTextEditor?.document.uri.toString(),
    ...tabs(),
    workspace.workspaceFolders?.[0]?.uri.toString(),
  ];
  const uri = candidates.find((candidate) => candidate?.startsWith("file:"));
  if (!uri) throw new Error("Open the project's folder or one of its files first");
  return uri;
}

async function pickModel(client: LanguageClient, uri: string): Promise<void> {
  const items = client
    .sendRequest(protocol.models, {})
    .then((models) =>
      models.map(({ id, detail }) => ({ id, label: withoutIcons(id), description: withoutIcons(detail) })),
    )
    .then((models) => [...models, { id: undefined, label: "Another model…", alwaysShow: true }]);
  const chosen = await window.showQuickPick(items, { placeHolder: "The model for this chat" });
  const id = chosen && (chosen.id ?? (await window.showInputBox({ prompt: "The model, as provider/name" }))?.trim());
  if (id) await commands.executeCommand("ampersat.setModel", uri, id);
}
