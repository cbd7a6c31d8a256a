// Names a new chat after its first question, once it has a reply and is out of sight. VS Code forgets a file's undo
// history when it is renamed, and any keystroke during the move, so this never happens to a chat that the user can see.

import { Disposable, type TextDocument, window } from "vscode";
import { isChat } from "./documents";
import { allTabs, tabsOf } from "./groups";
import { moveChat } from "./library";
import { causeOf } from "./messages";
import { isRenderedTab } from "./rendered/panel";
import { isReviewTab } from "./review/diffs";
import type { Server } from "./server";
import type { Statuses } from "./status";
import { messagesOf } from "./turns";

const QUIET_MS = 1500;

export function titleChats(server: Server, statuses: Statuses): Disposable {
  const seen = new Set<TextDocument>();
  let timer: NodeJS.Timeout | undefined;

  async function title(): Promise<void> {
    for (const document of seen) {
      const uri = document.uri.toString();
      const inSight = tabsOf(uri).some((tab) => tab.isActive || tab.group.tabs.some(isRenderedTab));
      const busy = statuses.isSending(uri) || (document.isDirty && !document.isClosed) || allTabs().some(isReviewTab);
      if (inSight || busy || !server.running) continue;
      seen.delete(document);
      if (!messagesOf(document).some(({ role }) => role === "assistant")) continue;
      await moveChat(server.running, uri, null).catch((error: unknown) => server.log.warn(causeOf(error)));
    }
  }

  function titleSoon(): void {
    for (const { document } of window.visibleTextEditors) {
      if (isChat(document) && !document.isUntitled) seen.add(document);
    }
    clearTimeout(timer);
    timer = setTimeout(() => void title(), QUIET_MS);
  }

  return Disposable.from(
    statuses.onChanged(titleSoon),
    window.tabGroups.onDidChangeTabs(titleSoon),
    new Disposable(() => clearTimeout(timer)),
  );
}
