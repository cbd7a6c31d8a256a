// Shows an agent's request for permission as a read-only document, with its answers as lenses. It opens in another
// group than the one that has the focus, so no key reaches it by accident, and closes when the request does.

import { CodeLens, Disposable, languages, Range, Uri, ViewColumn, window, workspace } from "vscode";
import { uriOf } from "./documents";
import { allTabs, showsChat } from "./groups";
import { withoutIcons } from "./messages";
import type { Question } from "./protocol";
import type { Statuses } from "./status";

const SCHEME = "ampersat-request";

export function showQuestions(statuses: Statuses): Disposable {
  const find = (uri: Uri) => statuses.waiting.find(({ question }) => question.id === uri.query);
  const shown = new Set<string>();

  async function update(): Promise<void> {
    const closed = allTabs().filter((tab) => {
      const uri = uriOf(tab);
      return uri?.startsWith(`${SCHEME}:`) && !find(Uri.parse(uri));
    });
    const [next] = statuses.waiting.filter(({ question }) => !shown.has(question.id));
    if (next) {
      const { id } = next.question;
      shown.add(id);
      const uri = Uri.from({ scheme: SCHEME, path: "/Request.md", query: id });
      const document = await workspace.openTextDocument(uri);
      await window.showTextDocument(document, { viewColumn: unusedColumn(), preserveFocus: true, preview: false });
      // The request may have ended meanwhile.
      return update();
    }
    if (closed.length > 0) await window.tabGroups.close(closed, true);
  }

  void update();
  return Disposable.from(
    statuses.onChanged(update),
    workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent(uri) {
        const question = find(uri)?.question;
        return question ? markdownOf(question) : "";
      },
    }),
    languages.registerCodeLensProvider(
      { scheme: SCHEME },
      {
        provideCodeLenses({ uri }) {
          const { chat, question } = find(uri) ?? {};
          return question?.answers.map(({ title, arguments: given }, line) => {
            const command = { title: withoutIcons(title), command: "ampersat.answer", arguments: [chat, ...given] };
            return new CodeLens(new Range(line, 0, line, 0), command);
          });
        },
      },
    ),
  );
}

/**
 * VS Code wraps Markdown by default, so the end of a long command is not out of sight. It does not wrap lenses, and an
 * agent's answers can be whole sentences, so each gets a line at the top.
 */
function markdownOf({ title, text, language, answers }: Question): string {
  const fence = (text.match(/`{3,}/g) ?? []).reduce((a, b) => (b.length < a.length ? a : `${b}\``), "```");
  return `${"\n".repeat(answers.length - 1)}# ${title}\n\n${fence}${language}\n${text}\n${fence}\n`;
}

function unusedColumn(): ViewColumn {
  const others = window.tabGroups.all.filter((group) => !group.isActive);
  return others.find((group) => !showsChat(group))?.viewColumn ?? ViewColumn.Beside;
}
