// Finds, renames and deletes the project's saved chats.

import { type QuickPickItem, QuickPickItemKind, ThemeIcon, Uri, window, workspace } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { type Chats, near, save, saveAndClose } from "./chats";
import { canonical, titleOf } from "./documents";
import { focusEditor } from "./groups";
import { causeOf, withoutIcons, withoutLinks } from "./messages";
import * as protocol from "./protocol";

const SEARCH_DELAY_MS = 100;
const RENAME = { iconPath: new ThemeIcon("edit"), tooltip: "Rename" };
const DELETE = { iconPath: new ThemeIcon("trash"), tooltip: "Delete" };

interface Row extends QuickPickItem {
  chat?: protocol.SavedChat;
}

/** Lets the user search what was said in the chats, and then open, rename or delete one. */
export async function findChat(client: LanguageClient, chats: Chats): Promise<void> {
  const project = near();
  for (;;) {
    const { row, button } = await search((query) => client.sendRequest(protocol.chats, { near: project, query }));
    if (row?.chat && button === RENAME) await renameChat(client, row.chat.uri, row.chat.title);
    else if (row?.chat && button === DELETE) await deleteChat(client, row.chat.uri);
    else {
      if (row) await (row.chat ? chats.show(row.chat.uri, row.chat.line) : chats.create(client, null));
      return;
    }
  }
}

function search(find: (query: string) => Promise<protocol.SavedChat[]>): Promise<{ row?: Row; button?: unknown }> {
  const list = window.createQuickPick<Row>();
  list.placeholder = "Search everything that was said in this project's chats";
  list.matchOnDetail = true;
  let timer: NodeJS.Timeout | undefined;

  async function fill(): Promise<void> {
    const query = list.value;
    clearTimeout(timer);
    list.busy = true;
    const found = await find(query).catch((error: unknown) => void window.showErrorMessage(causeOf(error)));
    if (list.value !== query) return;
    const none = found?.length === 0 ? [{ label: "No chats found", kind: QuickPickItemKind.Separator }] : [];
    list.items = [...(found ?? []).map(rowOf), ...none, { label: "$(add) New chat", alwaysShow: true }];
    list.busy = false;
  }

  return new Promise<{ row?: Row; button?: unknown }>((resolve) => {
    list.onDidChangeValue(() => {
      clearTimeout(timer);
      list.busy = true;
      timer = setTimeout(() => void fill(), SEARCH_DELAY_MS);
    });
    // Enter may come before the answer to what was typed, and must not take a row of the earlier search.
    list.onDidAccept(async () => {
      const isStale = list.busy;
      if (isStale) await fill();
      resolve({ row: isStale ? list.items.find(({ alwaysShow }) => alwaysShow) : list.selectedItems[0] });
    });
    list.onDidTriggerItemButton(({ item, button }) => resolve({ row: item, button }));
    list.onDidHide(() => resolve({}));
    list.show();
    void fill();
  }).finally(() => {
    clearTimeout(timer);
    list.dispose();
  });
}

function rowOf(chat: protocol.SavedChat): Row {
  const { title, branch, age, match } = chat;
  return {
    chat,
    label: withoutIcons(title),
    description: branch ? `$(git-branch) ${withoutIcons(branch)} · ${age}` : age,
    detail: match ? withoutIcons(match) : undefined,
    alwaysShow: true,
    buttons: [RENAME, DELETE],
  };
}

export async function renameChat(client: LanguageClient, uri: string, value: string | undefined): Promise<void> {
  const title = (await window.showInputBox({ title: "The chat's new name", value }))?.trim();
  if (title) await moveChat(client, uri, title);
}

/**
 * Names a chat's file after `title`. With null, a name that is still a timestamp becomes the chat's first words.
 * This is no workspace edit, or one Ctrl+Z too many would silently take the name back.
 */
export async function moveChat(client: LanguageClient, uri: string, title: string | null): Promise<void> {
  await save(uri);
  const target = Uri.parse((await client.sendRequest(protocol.renameChat, { uri, title })).uri);
  if (target.toString() === canonical(uri)) return;
  const wasActive = window.activeTextEditor?.document.uri.toString() === canonical(uri);
  await workspace.fs.rename(Uri.parse(uri), target);
  if (wasActive) await focusOnceActive(target);
}

/** VS Code moves a renamed file's tabs a moment later, and drops the focus as it does. */
async function focusOnceActive(uri: Uri): Promise<void> {
  if (window.activeTextEditor?.document.uri.toString() !== uri.toString()) {
    await new Promise<void>((resolve) => {
      const changes = window.onDidChangeActiveTextEditor((editor) => {
        if (!editor) return;
        changes.dispose();
        resolve();
      });
    });
  }
  await focusEditor();
}

export async function deleteChat(client: LanguageClient, uri: string): Promise<void> {
  await saveAndClose(uri);
  const trashed = await client.sendRequest(protocol.deleteChat, { uri });
  const message = withoutLinks(`Deleted "${titleOf(Uri.parse(uri))}". It is in ${Uri.parse(trashed.uri).fsPath}`);
  void window.showInformationMessage(message);
}
