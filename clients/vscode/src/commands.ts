// Registers the commands for the palette, the keys and the menus. The server's commands are named like `ampersat.send`
// and take a chat's URI. These are named like `ampersat.chat.send`, and work out which chat is meant.

import { commands, Disposable, type SecretStorage, type SourceControl, Uri, window, workspace } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { type Chats, lookedAt, near } from "./chats";
import { documentAt, isServed, tabs } from "./documents";
import { forgetKey } from "./keys";
import { deleteChat, findChat, renameChat } from "./library";
import { causeOf, withoutIcons } from "./messages";
import * as protocol from "./protocol";
import { editorToRewrite, Rewrites } from "./rewrite";
import { sendDraft, WARM_UP } from "./send";
import type { Server } from "./server";
import type { Statuses } from "./status";
import { openWalkthrough } from "./welcome";

export function registerCommands(server: Server, statuses: Statuses, chats: Chats, secrets: SecretStorage): Disposable {
  const rewrites = new Rewrites(chats);

  async function withServer(action: (client: LanguageClient) => Thenable<unknown>): Promise<void> {
    const client = await server.ready();
    if (client) await action(client);
  }

  function onServer(command: string, ...more: string[]) {
    return (clicked: unknown) => {
      const uri = chatMeant(clicked);
      return withServer(() => commands.executeCommand(command, uri, ...more));
    };
  }

  function inProject(command: string) {
    return () => withServer(() => commands.executeCommand(command, near() ?? ""));
  }

  const table: Record<string, (first: unknown, second: unknown) => unknown> = {
    "chat.new": () => {
      const looked = lookedAt();
      return withServer((client) => chats.create(client, looked?.lines ? looked : null));
    },
    "chat.open": () => withServer((client) => findChat(client, chats)),
    "chat.rename": (clicked) => {
      const uri = chatMeant(clicked);
      return withServer((client) => renameChat(client, uri, statuses.title(uri)));
    },
    "chat.delete": (clicked) => {
      const uri = chatMeant(clicked);
      return withServer((client) => deleteChat(client, uri));
    },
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
    "chat.send": (clicked) => {
      const document = clicked === WARM_UP ? undefined : documentAt(chatMeant(clicked));
      return document && sendDraft(server, document);
    },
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
    "agent.answer": () => commands.executeCommand("ampersat.chooseAnswer", statuses.waiting[0]?.chat ?? ""),
    "agent.pickMode": onServer("ampersat.chooseForAgent", "mode"),
    "agent.pickModel": onServer("ampersat.chooseForAgent", "model"),
    "prompt.expand": onServer("ampersat.expand"),
    "model.choose": inProject("ampersat.chooseModel"),
    "keys.set": inProject("ampersat.askKey"),
    "keys.forget": () => forgetKey(secrets),
    walkthrough: openWalkthrough,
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
  return Disposable.from(...registered);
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
  const another = { id: undefined, label: "$(edit) Another model…", alwaysShow: true };
  const setUp = { id: undefined, label: "$(plug) Set up a provider…", alwaysShow: true };
  const items = client
    .sendRequest(protocol.models, {})
    .then((models) =>
      models.map(({ id, detail }) => ({ id, label: withoutIcons(id), description: withoutIcons(detail) })),
    )
    .then((models) => [...models, another, setUp]);
  const chosen = await window.showQuickPick(items, { placeHolder: "The model for this chat" });
  const id = chosen === another ? await window.showInputBox({ prompt: "The model, as provider/name" }) : chosen?.id;
  if (id?.trim()) await commands.executeCommand("ampersat.setModel", uri, id.trim());
  if (chosen === setUp) await commands.executeCommand("ampersat.chooseModel", uri);
}
