// Draws each turn's tokens by source. The bars are SVG because the content security policy forbids style attributes.

import { type Markup, markup } from "../markup";
import type { PileTurn } from "../protocol";

/** The number of colour classes in page.css. */
const COLORS = 12;
/** These sources have the same colours in every chart. */
const USUAL = ["mention", "history", "draft", "system"];

export const count = (tokens: number) => tokens.toLocaleString("en-US");
const total = (turn: PileTurn) => turn.sources.reduce((sum, { tokens }) => sum + tokens, 0);
const percent = (part: number, whole: number) => `${((100 * part) / Math.max(whole, 1)).toFixed(2)}%`;

export class Chart {
  private readonly palette: string[];

  constructor(private readonly turns: PileTurn[]) {
    this.palette = [...new Set([...USUAL, ...turns.flatMap((turn) => turn.sources.map(({ name }) => name))])];
  }

  swatch(source: string): Markup {
    return markup`<span class="swatch ${this.color(source)}"></span>`;
  }

  /** Returns the last turn's bar against its budget, with the sum of each source. */
  latest(): Markup[] {
    return this.turns.slice(-1).map((turn) => {
      const sums = turn.sources.map(
        ({ name, tokens }) => markup`<li>${this.swatch(name)}${name} ${count(tokens)}</li>`,
      );
      const cached = turn.cached
        ? markup`<li><span class="swatch cached"></span>cached ${count(turn.cached)}</li>`
        : [];
      return markup`${this.bar(turn, Math.max(total(turn), turn.budget))}<ul>${sums}${cached}</ul>`;
    });
  }

  /** Bars are scaled to the largest turn, because against a budget of a million tokens they would be too small. */
  history(): Markup[] {
    const scale = Math.max(...this.turns.map(total));
    const rows = this.turns.map(
      (turn) => markup`<tr>
        <th title="${turn.label}">${turn.label}</th>
        <td class="wide">${this.bar(turn, scale)}</td>
        <td>${count(total(turn))}</td>
        <td class="faint">${Math.round((100 * total(turn)) / Math.max(turn.budget, 1))}%</td>
      </tr>`,
    );
    const head = markup`<tr class="faint"><td></td><td></td><td>tokens</td><td>of budget</td></tr>`;
    return rows.length > 1 ? [markup`<h2>Turn by turn</h2><table>${head}${rows}</table>`] : [];
  }

  private color(source: string): string {
    return this.palette.includes(source) ? `color-${this.palette.indexOf(source) % COLORS}` : "faint";
  }

  private bar(turn: PileTurn, scale: number): Markup {
    let start = 0;
    const pieces = turn.sources.map(({ name, tokens }) => {
      const x = percent(start, scale);
      start += tokens;
      return markup`<rect class="${this.color(name)}" x="${x}" width="${percent(tokens, scale)}" height="14"><title>${name}: ${count(tokens)}</title></rect>`;
    });
    const cached = Math.min(turn.cached ?? 0, start);
    return markup`<svg class="pile" role="img" aria-label="${count(start)} of ${count(turn.budget)} tokens">
      <rect class="room" width="${percent(Math.min(turn.budget, scale), scale)}" height="14"/>
      ${pieces}
      <rect class="cached" y="16" width="${percent(cached, scale)}" height="3"><title>cached: ${count(cached)}</title></rect>
      ${start > turn.budget ? markup`<rect class="limit" x="${percent(turn.budget, scale)}" width="2" height="19"/>` : []}
    </svg>`;
  }
}
