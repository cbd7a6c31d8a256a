// Builds the HTML of a panel, in which text that we did not write stays text.

import { randomUUID } from "node:crypto";

/** HTML that is known to be safe. */
export class Markup {
  constructor(readonly source: string) {}
}

type Part = string | number | Markup | Markup[];

/** A template tag that escapes each interpolated value, unless the value is Markup already. */
export function markup(strings: TemplateStringsArray, ...parts: Part[]): Markup {
  const write = (part: Part): string => {
    if (Array.isArray(part)) return part.map(write).join("");
    return part instanceof Markup
      ? part.source
      : String(part).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
  };
  return new Markup(String.raw({ raw: strings }, ...parts.map(write)));
}

/** Returns a whole page, which can load nothing and use no style or script but the given ones. */
export function page(style: string, body: Markup, script?: string): string {
  const nonce = randomUUID();
  const policy = `default-src 'none'; form-action 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'`;
  return markup`<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="${policy}">
  <style nonce="${nonce}">${new Markup(style)}</style>
</head>
<body>${body}${script ? markup`<script nonce="${nonce}">${new Markup(script)}</script>` : []}</body>
</html>`.source;
}
