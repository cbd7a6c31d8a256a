// Finds where a chat's messages start. The server parses chats; this is only for what must not lag behind a keystroke.

import { Range, type TextDocument } from "vscode";

/** A marker that ends a heading or has a line to itself. language/chat.tmLanguage.json looks for the same lines. */
const MARKER = /^(?:( {0,3}#{1,6}[ \t]+)(.*?)[ \t]*)?(<!-- chat:(user|assistant|summary)((?:[ \t].*?)?)-->)[ \t]*$/gm;

/** A code block. One that is never closed runs to the end of its message. */
const FENCE = /^[ \t]*(`{3,}(?!.*`)|~{3,})[^]*?(?:^[ \t]*\1[`~]*[ \t]*$|(?![^]))/gm;

export interface Message {
  role: string;
  /** The words of its heading, such as "You" or the model's name. */
  speaker: string;
  /** Its marker's attributes, such as `pin` and `id=a1`. */
  attributes: string[];
  /** The line of its marker. */
  line: number;
  /** The parts of that line that are only syntax: the heading's `##`, and the marker. */
  syntax: [Range, Range];
  text: string;
  /** The last line that has any of its text, or else `line`. */
  lastLine: number;
  codeBlocks: Range[];
}

const parsed = new WeakMap<TextDocument, { version: number; messages: Message[] }>();

/** Returns the messages that have a marker, which the first one may lack. */
export function messagesOf(document: TextDocument): Message[] {
  let known = parsed.get(document);
  if (known?.version !== document.version)
    parsed.set(document, (known = { version: document.version, messages: parse(document) }));
  return known.messages;
}

function parse(document: TextDocument): Message[] {
  const text = document.getText();
  const markers = [...text.matchAll(MARKER)];
  return markers.map((found, index) => {
    const [whole, hashes = "", speaker = "", marker = "", role = "", attributes = ""] = found;
    const bodyStart = found.index + whole.length;
    const body = text.slice(bodyStart, markers[index + 1]?.index).trimEnd();
    const at = (offset: number) => document.positionAt(bodyStart + offset);
    const { line } = document.positionAt(found.index);
    const markerEnd = whole.trimEnd().length;
    return {
      role,
      speaker,
      attributes: attributes.split(/\s+/),
      line,
      syntax: [new Range(line, 0, line, hashes.length), new Range(line, markerEnd - marker.length, line, markerEnd)],
      text: body.replace(/^\s*\n/, ""),
      lastLine: at(body.length).line,
      codeBlocks: [...body.matchAll(FENCE)].map(
        (block) => new Range(at(block.index), at(block.index + block[0].length)),
      ),
    };
  });
}

/** Returns the text above the first marker: any front matter, and a first message that has no marker. */
export function openingOf(document: TextDocument): string {
  return document.getText().split(MARKER, 1)[0] ?? "";
}

/** Returns the text of a chat's last message, without the space around it. */
export function draftOf(document: TextDocument): string {
  return (messagesOf(document).at(-1)?.text ?? document.getText()).trim();
}
