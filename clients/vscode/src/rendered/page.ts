// Renders a chat's Markdown. VS Code's own preview would fetch any image that a reply names, which lets a model send
// text to another server, and would take `<T>` for a tag and one open fence for the rest of the chat.

import highlighter from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import type { TextDocument } from "vscode";
import { Markup, markup, page } from "../markup";
import { messagesOf, openingOf } from "../turns";
import style from "./page.css";

const FRONT_MATTER = /^---\r?\n[^]*?\n---[ \t]*$/m;

const renderer = new MarkdownIt({
  html: false,
  highlight: (code, language) =>
    highlighter.getLanguage(language) ? highlighter.highlight(code, { language }).value : "",
}).disable("image");

/**
 * It replaces the messages that changed, and keeps the end in view if it was. It also listens for the key that goes
 * back, which VS Code in a browser takes for a paste and passes to no key binding.
 */
const SCRIPT = `
  const main = document.querySelector("main");
  let shown = [];
  addEventListener("message", ({ data: { messages, reveal } }) => {
    const atEnd = innerHeight + scrollY >= document.body.scrollHeight - 40;
    while (main.children.length > messages.length) main.lastChild.remove();
    messages.forEach((html, index) => {
      if (html !== shown[index]) (main.children[index] ?? main.appendChild(document.createElement("div"))).innerHTML = html;
    });
    shown = messages;
    if (reveal !== undefined) main.children[reveal]?.scrollIntoView();
    else if (atEnd) scrollTo(0, document.body.scrollHeight);
  });
  const extension = acquireVsCodeApi();
  addEventListener("keydown", ({ key, ctrlKey, metaKey, shiftKey }) => {
    if (key === "Escape" || ((ctrlKey || metaKey) && shiftKey && key.toLowerCase() === "v")) extension.postMessage("back");
  });
  extension.postMessage("ready");`;

export function emptyPage(): string {
  return page(style, markup`<main></main>`, SCRIPT);
}

/** Returns each message that has text, as HTML, with its role and its line in the chat. */
export function renderedMessages(document: TextDocument): { role: string; line: number; html: string }[] {
  const text = openingOf(document).replace(FRONT_MATTER, "").trim();
  return [{ role: "user", speaker: "You", attributes: [] as string[], line: 0, text }, ...messagesOf(document)]
    .filter((message) => message.text)
    .map(({ role, speaker, attributes, line, text }) => {
      const flag = attributes.includes("incomplete") ? markup` <small>incomplete</small>` : [];
      const body = new Markup(renderer.render(text));
      return {
        role,
        line,
        html: markup`<article class="${role}"><header>${speaker}${flag}</header>${body}</article>`.source,
      };
    });
}
