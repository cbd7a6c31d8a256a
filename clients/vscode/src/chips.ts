// Draws mentions as chips (text on a coloured background). This uses decorations, because a theme can give a semantic
// token a colour but not a background.

import {
  DecorationRangeBehavior,
  type DecorationRenderOptions,
  Disposable,
  Range,
  type TextDocument,
  type TextEditor,
  ThemeColor,
  window,
} from "vscode";
import type { Server } from "./server";

const LOOKS: Record<string, DecorationRenderOptions> = {
  macro: {
    color: new ThemeColor("ampersat.chipForeground"),
    backgroundColor: new ThemeColor("ampersat.chipBackground"),
    outlineColor: new ThemeColor("ampersat.chipBorder"),
    outlineStyle: "solid",
    outlineWidth: "1px",
    borderRadius: "4px",
  },
  comment: { color: new ThemeColor("ampersat.markerForeground"), fontWeight: "normal" },
};

interface Token {
  type: string | undefined;
  range: Range;
}

export function drawChips(server: Server): Disposable {
  const decorations = Object.entries(LOOKS).map(([type, look]) => ({
    type,
    decoration: window.createTextEditorDecorationType({ ...look, rangeBehavior: DecorationRangeBehavior.ClosedClosed }),
  }));
  const known = new WeakMap<TextDocument, Token[]>();

  function draw(editor: TextEditor): void {
    const tokens = known.get(editor.document);
    if (!tokens) return;
    for (const { type, decoration } of decorations) {
      editor.setDecorations(
        decoration,
        tokens.filter((token) => token.type === type),
      );
    }
  }

  server.middleware.provideDocumentSemanticTokens = async (document, cancellation, next) => {
    const version = document.version;
    const tokens = await next(document, cancellation);
    const legend = server.running?.initializeResult?.capabilities.semanticTokensProvider?.legend;
    if (tokens && legend && document.version === version) {
      known.set(document, [...decode(tokens.data, legend.tokenTypes)]);
      window.visibleTextEditors.filter((editor) => editor.document === document).forEach(draw);
    }
    return tokens;
  };

  return Disposable.from(
    ...decorations.map(({ decoration }) => decoration),
    window.onDidChangeVisibleTextEditors((editors) => editors.forEach(draw)),
  );
}

function* decode(data: Uint32Array, types: string[]): Generator<Token> {
  let [line, start] = [0, 0];
  for (let at = 0; at < data.length; at += 5) {
    const [lines = 0, characters = 0, length = 0, type = 0] = data.subarray(at, at + 4);
    line += lines;
    start = lines > 0 ? characters : start + characters;
    yield { type: types[type], range: new Range(line, start, line, start + length) };
  }
}
