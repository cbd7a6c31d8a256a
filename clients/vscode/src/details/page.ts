// Renders the Details panel: each piece of a prompt with its cost, its fate and the reason. The page has no scripts.

import { type Markup, markup, page } from "../markup";
import type { Details, Piece, Pile } from "../protocol";
import { Chart, count } from "./chart";
import style from "./page.css";

export const REPORT_COMMAND = "ampersat.pile.report";
export const SOURCE_COMMAND = "ampersat.pile.source";
/** A longer list of what was cut or left out is folded, so that what was sent stays in sight. */
const MAX_UNSENT = 6;

export function detailsPage({ details, turns }: Pile): string {
  const chart = new Chart(turns);
  const rows = (wanted: (piece: Piece) => boolean) =>
    details.pieces.flatMap((piece, index) => (wanted(piece) ? row(piece, index, chart) : []));
  const unsent = rows(({ state }) => state !== "sent");
  const more = unsent.splice(unsent.length > MAX_UNSENT ? MAX_UNSENT - 1 : MAX_UNSENT);
  if (more.length > 0)
    unsent.push(markup`<details class="more"><summary>${more.length} more</summary>${more}</details>`);
  return page(
    style,
    markup`<h1>${details.title}</h1>
      <p class="${details.tokens > details.budget ? "over" : ""}">${unbroken(details.headline)}</p>
      ${chart.latest()}
      ${section("Cut or left out", unsent)}
      ${section(
        "In full",
        rows(({ state }) => state === "sent"),
      )}
      ${section("Look-ups", details.steps.map(step))}
      ${section(
        "Notes",
        details.notes.map((note) => markup`<p class="note">${note}</p>`),
      )}
      ${chart.history()}
      <p class="report"><a href="command:${REPORT_COMMAND}">Open the full report</a>, with every message as the model gets it.</p>`,
  );
}

/** A line may wrap only between the figures of a headline. */
function unbroken(headline: string): Markup[] {
  return headline.split(/(?<= ·) /).map((part) => markup`<span class="figure">${part}</span> `);
}

function section(title: string, rows: Markup[]): Markup[] {
  return rows.length > 0 ? [markup`<section><h2>${title}</h2>${rows}</section>`] : [];
}

function row({ source, label, tokens, state, why, text, uri }: Piece, index: number, chart: Chart): Markup {
  const link = `command:${SOURCE_COMMAND}?${encodeURIComponent(JSON.stringify([index]))}`;
  return markup`<details class="piece">
    <summary>
      <span class="label">${label}</span>
      ${state === "sent" ? [] : markup`<span class="state ${state}">${state}</span>`}
      <span class="tokens">${tokens ? count(tokens) : ""}</span>
      <span class="why">${chart.swatch(source)}${[source, why].filter(Boolean).join(" · ")}</span>
    </summary>
    ${uri ? markup`<p><a href="${link}">Open the source</a></p>` : []}
    ${text === null ? markup`<p class="faint">No text to show.</p>` : markup`<pre>${text}</pre>`}
  </details>`;
}

function step({ call, result, isError }: Details["steps"][number]): Markup {
  return markup`<details class="step">
    <summary><span class="label">${call}</span>${isError ? markup`<span class="state denied">failed</span>` : []}</summary>
    <pre>${result}</pre>
  </details>`;
}
