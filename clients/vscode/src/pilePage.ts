// Renders the token chart, which shows each turn's tokens by source against the budget. The page has no scripts. Its
// bars are SVG because the content security policy forbids style attributes.

import style from "./pile.css";
import type { PileTurn } from "./protocol";

export const REPORT_COMMAND = "ampersat.pile.report";
/** The number of colour classes in pile.css. */
const COLORS = 12;
/** These sources have the same colours in every chart. */
const USUAL = ["mention", "history", "draft", "system"];

class Markup {
  constructor(readonly source: string) {}
}

type Part = string | number | Markup | Markup[];

/** A template tag that escapes each interpolated value, unless the value was itself built with this tag. */
function markup(strings: TemplateStringsArray, ...parts: Part[]): Markup {
  const write = (part: Part): string => {
    if (Array.isArray(part)) return part.map(write).join("");
    return part instanceof Markup
      ? part.source
      : String(part).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
  };
  return new Markup(String.raw({ raw: strings }, ...parts.map(write)));
}

const count = (tokens: number) => tokens.toLocaleString("en-US");
const total = (turn: PileTurn) => turn.sources.reduce((sum, { tokens }) => sum + tokens, 0);
const percent = (part: number, whole: number) => `${((100 * part) / Math.max(whole, 1)).toFixed(2)}%`;

export function pilePage(turns: PileTurn[], nonce: string): string {
  const names = [...new Set(turns.flatMap((turn) => turn.sources.map(({ name }) => name)))];
  const palette = [...new Set([...USUAL, ...names])];
  const color = (name: string) => `color-${palette.indexOf(name) % COLORS}`;
  const latest = turns.at(-1);
  return markup`<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'nonce-${nonce}'">
  <style nonce="${nonce}">${new Markup(style)}</style>
</head>
<body>
  ${latest ? breakdown(latest, color) : markup`<p>This chat has nothing to send yet.</p>`}
  <p><a href="command:${REPORT_COMMAND}">Open the full report</a>: every message, and what was cut, dropped or masked.</p>
  ${turns.length > 1 ? history(turns, names, color) : []}
</body>
</html>`.source;
}

function breakdown(turn: PileTurn, color: (name: string) => string): Markup {
  const tokens = total(turn);
  const rows = turn.sources.map(
    (source) => markup`<tr>
      <th><span class="swatch ${color(source.name)}"></span>${source.name}</th>
      <td class="wide"><svg class="share"><rect class="${color(source.name)}" width="${percent(source.tokens, tokens)}" height="100%" rx="2"/></svg></td>
      <td>${count(source.tokens)}</td>
    </tr>`,
  );
  return markup`<h1>${turn.label}</h1>
    <p class="${tokens > turn.budget ? "over" : ""}">
      <strong>${count(tokens)}</strong> of ${count(turn.budget)} tokens${turn.cached ? `, ${count(turn.cached)} cached` : ""}
    </p>
    ${bar(turn, Math.max(tokens, turn.budget), color)}
    <table>${rows}</table>`;
}

/** Bars are scaled to the largest turn, because against a budget of a million tokens they would be too small. */
function history(turns: PileTurn[], names: string[], color: (name: string) => string): Markup {
  const scale = Math.max(...turns.map(total));
  const rows = turns.map(
    (turn) => markup`<tr>
      <th title="${turn.label}">${turn.label}</th>
      <td class="wide">${bar(turn, scale, color)}</td>
      <td>${count(total(turn))}</td>
      <td class="faint">${Math.round((100 * total(turn)) / Math.max(turn.budget, 1))}%</td>
    </tr>`,
  );
  const legend = names.map((name) => markup`<li><span class="swatch ${color(name)}"></span>${name}</li>`);
  return markup`<h2>Turn by turn</h2>
    <table><tr class="faint"><td></td><td></td><td>tokens</td><td>of budget</td></tr>${rows}</table>
    <ul>${legend}<li><span class="swatch cached"></span>cached</li></ul>`;
}

function bar(turn: PileTurn, scale: number, color: (name: string) => string): Markup {
  let start = 0;
  const pieces = turn.sources.map(({ name, tokens }) => {
    const x = percent(start, scale);
    start += tokens;
    return markup`<rect class="${color(name)}" x="${x}" width="${percent(tokens, scale)}" height="14"><title>${name}: ${count(tokens)}</title></rect>`;
  });
  const cached = Math.min(turn.cached ?? 0, start);
  return markup`<svg class="pile" role="img" aria-label="${count(start)} of ${count(turn.budget)} tokens">
    <rect class="room" width="${percent(Math.min(turn.budget, scale), scale)}" height="14"/>
    ${pieces}
    <rect class="cached" y="16" width="${percent(cached, scale)}" height="3"><title>cached: ${count(cached)}</title></rect>
    ${start > turn.budget ? markup`<rect class="limit" x="${percent(turn.budget, scale)}" width="2" height="19"/>` : []}
  </svg>`;
}
