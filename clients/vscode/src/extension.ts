// The extension's entry point. The server makes the decisions; the extension inserts text and reports editor state.

import {
  CodeActionKind,
  CodeActionTriggerKind,
  Disposable,
  env,
  type ExtensionContext,
  type TextDocument,
  window,
  workspace,
} from "vscode";
import { DidChangeConfigurationNotification } from "vscode-languageclient/node";
import { saveForAgents } from "./agentFiles";
import { finishChanges } from "./changed";
import { Chats } from "./chats";
import { drawChips } from "./chips";
import { registerCommands } from "./commands";
import { placeCommitMessages } from "./commitMessage";
import { showDetails } from "./details/panel";
import { showDialogs } from "./dialogs";
import { documentAt, isServed } from "./documents";
import { EditorState } from "./editorState";
import { storedKeys, storeKey } from "./keys";
import { drawTurns } from "./looks";
import { causeOf } from "./messages";
import { placeReplies } from "./place";
import { claimPrompts, expandOnSave } from "./prompts";
import * as protocol from "./protocol";
import { showQuestions } from "./question";
import { showRendered } from "./rendered/panel";
import { Reviews } from "./review/reviews";
import { saveChats } from "./save";
import { SEND, sendDraft, warmUpSend } from "./send";
import { Server } from "./server";
import { Statuses } from "./status";
import { syncDocuments } from "./sync";
import { Terminals } from "./terminal";
import { titleChats } from "./titles";
import { welcome } from "./welcome";

let activeServer: Server | undefined;

export function activate(context: ExtensionContext): void {
  const { subscriptions, secrets } = context;
  const server = (activeServer = new Server(() => storedKeys(secrets)));
  const statuses = new Statuses(server);
  const chats = new Chats();
  const editorState = new EditorState(server);
  const terminals = new Terminals(server);

  // Every server command passes through here, whether it comes from a key, a code lens or a code action.
  server.middleware.executeCommand = async (command, parameters: unknown[], next) => {
    // Send in a code lens or a code action does not yet say where the draft ends.
    const sent = command === SEND && parameters.length === 1 && documentAt(String(parameters[0]));
    if (sent) return sendDraft(server, sent);
    editorState.flush();
    terminals.flush();
    if (typeof parameters[0] === "string" && command !== "ampersat.stop") await terminals.recover(parameters[0]);
    try {
      return (await next(command, parameters)) as unknown;
    } catch (error) {
      void window.showErrorMessage(causeOf(error));
      return undefined;
    }
  };

  // The server offers Send on every line. It already has a key and a button, so show the light bulb only for fixes.
  server.middleware.provideCodeActions = (document, range, context, token, next) => {
    const automatic = context.triggerKind === CodeActionTriggerKind.Automatic;
    return next(document, range, automatic ? { ...context, only: CodeActionKind.QuickFix } : context, token);
  };

  subscriptions.push(
    server,
    statuses,
    chats,
    editorState,
    terminals,
    syncDocuments(server),
    placeReplies(server),
    new Reviews(server),
    finishChanges(server),
    saveForAgents(server),
    showQuestions(statuses),
    placeCommitMessages(server),
    saveChats(statuses),
    drawChips(server),
    drawTurns(statuses),
    showDetails(server),
    showRendered(statuses),
    showDialogs(server, chats),
    titleChats(server, statuses),
    registerCommands(server, statuses, chats, secrets),
    claimPrompts(),
    expandOnSave(server),
    statuses.onChanged((uri) => terminals.recover(uri)),
    secrets.onDidChange(async () => server.notify(protocol.keys, { keys: await storedKeys(secrets) })),
    server.onCreated((client) => client.onRequest(protocol.clipboard, copy)),
    server.onCreated((client) =>
      client.onRequest(protocol.storeKey, ({ provider, key }) => storeKey(secrets, provider, key)),
    ),
    followSettings(server),
    startWhenNeeded(server),
  );
  warmUpSend();
  void welcome(context);
}

export async function deactivate(): Promise<void> {
  await activeServer?.stop();
}

async function copy({ text }: { text: string }): Promise<null> {
  await env.clipboard.writeText(text);
  return null;
}

function followSettings(server: Server): Disposable {
  return workspace.onDidChangeConfiguration(async (event) => {
    if (event.affectsConfiguration("ampersat.settings")) {
      const settings = workspace.getConfiguration("ampersat").get("settings");
      server.notify(DidChangeConfigurationNotification.type, { settings: { ampersat: { settings } } });
    }
    if (event.affectsConfiguration("ampersat.serverPath")) {
      await (workspace.textDocuments.some(isServed) ? server.restart() : server.stop());
    }
  });
}

function startWhenNeeded(server: Server): Disposable {
  const start = (document: TextDocument) => isServed(document) && void server.ready();
  workspace.textDocuments.forEach(start);
  return workspace.onDidOpenTextDocument(start);
}
