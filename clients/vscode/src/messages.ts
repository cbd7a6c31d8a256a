// Escapes text that we did not write, for places where VS Code would interpret it as markup.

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
