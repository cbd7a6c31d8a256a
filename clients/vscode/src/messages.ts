// Prepares text for labels and messages. Text that we did not write is escaped where VS Code would take it for markup.

import { workspace } from "vscode";

/** Labels draw `$(name)` as an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", "$\u200b(");
}

/** Notifications turn `[words](command:...)` into a link. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export function causeOf(error: unknown): string {
  return withoutLinks(error instanceof Error ? error.message : String(error));
}

/** Returns the first words of a text, on one line. */
export function startOf(text: string, characters: number): string {
  const words = text.replace(/\s+/g, " ");
  return words.length > characters ? `${words.slice(0, characters).replace(/ \S*$/, "")}…` : words;
}

/** The extension may run on another machine than the window, whose system shows only in its default font. */
export function modifierKey(): string {
  const font = workspace.getConfiguration("editor").inspect<string>("fontFamily")?.defaultValue;
  return font?.startsWith("Menlo") ? "Cmd" : "Ctrl";
}
