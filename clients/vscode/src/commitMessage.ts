// Puts a drafted commit message into COMMIT_EDITMSG or the Source Control input box, and keeps what the user typed.

import { type Disposable, extensions, Range, type TextDocument, Uri, workspace, WorkspaceEdit } from "vscode";
import { documentAt, tabs } from "./documents";
import * as protocol from "./protocol";
import type { Server } from "./server";

/** An input box has no URI of its own, so it is named by its repository's root with this scheme. */
const BOX_SCHEME = "vscode-scm";
/** Git starts its comments with `#`, or with one of the others if `core.commentChar` says so. */
const COMMENT = /^[#;@!$%^&|:](\s|$)/m;

/** The part of the built-in git extension's API that is used here. */
interface GitExtension {
  enabled: boolean;
  getAPI(version: 1): { repositories: Repository[] };
}

interface Repository {
  rootUri: Uri;
  inputBox: { value: string };
  ui: { selected: boolean };
}

/** A place where a commit message is written. `text` leaves out git's comments. */
interface Box {
  text: string;
  write(message: string): Thenable<boolean>;
}

export function placeCommitMessages(server: Server): Disposable {
  /** For each box, the message as the last draft left it, and the part of it that the user had typed. */
  const drafted = new Map<string, { typed: string; message: string }>();

  async function put(uri: string, draft: string): Promise<boolean> {
    const parsed = Uri.parse(uri);
    const box = parsed.scheme === BOX_SCHEME ? await inputBox(parsed) : buffer(uri);
    if (!box) return false;
    const present = box.text.replaceAll("\r\n", "\n").trim();
    const earlier = drafted.get(uri);
    const typed = earlier?.message === present ? earlier.typed : present;
    const message = draft.startsWith(typed) ? draft : `${typed}\n\n${draft}`;
    if (!(await box.write(message))) return false;
    drafted.set(uri, { typed, message });
    return true;
  }

  return server.onCreated((client) =>
    client.onRequest(protocol.commitMessage, async ({ uri, text }) => ({ applied: await put(uri, text.trim()) })),
  );
}

export function isCommitMessage(document: TextDocument): boolean {
  return document.languageId === "git-commit";
}

/** Names the input box of the repository at `root`, or else of the one that is selected in Source Control. */
export async function inputBoxOf(root: Uri | undefined): Promise<{ uri: string; near: string }> {
  const all = await repositories();
  const found = root ?? (all.find(({ ui }) => ui.selected) ?? all[0])?.rootUri;
  if (!found) throw new Error('Source Control has no git repository. Open one, and check that "git.enabled" is on');
  return { uri: found.with({ scheme: BOX_SCHEME }).toString(), near: found.toString() };
}

async function repositories(): Promise<Repository[]> {
  const git = await extensions.getExtension<GitExtension>("vscode.git")?.activate();
  return git?.enabled ? git.getAPI(1).repositories : [];
}

async function inputBox(uri: Uri): Promise<Box | undefined> {
  const root = uri.with({ scheme: "file" }).toString();
  const input = (await repositories()).find(({ rootUri }) => rootUri.toString() === root)?.inputBox;
  if (!input) return undefined;
  return {
    text: input.value,
    write(message) {
      input.value = message;
      return Promise.resolve(true);
    },
  };
}

function buffer(uri: string): Box | undefined {
  const document = documentAt(uri);
  if (!document || !tabs().includes(document.uri.toString())) return undefined;
  const [text = "", comment] = document.getText().split(COMMENT);
  return {
    text,
    write(message) {
      const edit = new WorkspaceEdit();
      const range = new Range(document.positionAt(0), document.positionAt(text.length));
      edit.replace(document.uri, range, message + (comment === undefined ? "\n" : "\n\n"));
      return workspace.applyEdit(edit);
    },
  };
}
