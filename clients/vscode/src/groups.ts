// Chooses and arranges editor groups, so that code and reviews never cover a chat.

import { commands, type Tab, type TabGroup, type ViewColumn, window } from "vscode";
import { canonical, documentAt, isChat, uriOf } from "./documents";

const ORDINALS = ["First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth"];
const SMALL_SHARE = 0.3;

interface Layout {
  size?: number;
  groups?: Layout[];
}

export function allTabs(): Tab[] {
  return window.tabGroups.all.flatMap((group) => group.tabs);
}

export function tabsOf(uri: string): Tab[] {
  return allTabs().filter((tab) => uriOf(tab) === canonical(uri));
}

export function tabOf(uri: string): Tab | undefined {
  return tabsOf(uri)[0];
}

/** Returns the column for a file or its review: where the file is if possible, and a new one if all show chats. */
export async function codeColumn(uri: string): Promise<ViewColumn> {
  const holds = (tab: Tab | undefined) => tab !== undefined && uriOf(tab) === canonical(uri);
  const free = [window.tabGroups.activeTabGroup, ...window.tabGroups.all].filter((group) => !showsChat(group));
  const group = free.find(({ activeTab }) => holds(activeTab)) ?? free.find(({ tabs }) => tabs.some(holds)) ?? free[0];
  if (group) return group.viewColumn;
  await commands.executeCommand("workbench.action.newGroupLeft");
  return window.tabGroups.activeTabGroup.viewColumn;
}

export async function focusEditor(): Promise<void> {
  await commands.executeCommand("workbench.action.focusActiveEditorGroup");
}

export async function focusColumn(column: ViewColumn): Promise<void> {
  await commands.executeCommand(`workbench.action.focus${ORDINALS[column - 1] ?? "Last"}EditorGroup`);
}

/** Adds a short group below the active one, and returns its column. */
export async function smallColumnBelow(): Promise<ViewColumn> {
  await commands.executeCommand("workbench.action.newGroupBelow");
  const column = window.tabGroups.activeTabGroup.viewColumn;
  const layout = await commands.executeCommand<Layout>("vscode.getEditorLayout");
  const [above, below] = leaves(layout).slice(column - 2);
  if (above?.size && below?.size) {
    const height = above.size + below.size;
    [above.size, below.size] = [height * (1 - SMALL_SHARE), height * SMALL_SHARE];
    await commands.executeCommand("vscode.setEditorLayout", layout);
  }
  return column;
}

/** Returns the groups of a layout in the order of their columns. */
function leaves(layout: Layout): Layout[] {
  return layout.groups?.flatMap(leaves) ?? [layout];
}

export function showsChat({ activeTab }: TabGroup): boolean {
  const uri = activeTab && uriOf(activeTab);
  const document = uri ? documentAt(uri) : undefined;
  return document !== undefined && isChat(document);
}
