// Ampersat's extensions to LSP, as docs/protocol.md describes them.

import { NotificationType, type Range, RequestType } from "vscode-languageclient/node";

export const PROTOCOL_VERSION = 1;

export interface Placement {
  uri: string;
  version: number;
  range: Range;
  text: string;
  group: string;
  follow: boolean;
}

export interface Question {
  id: string;
  title: string;
  text: string;
  language: string;
  answers: { title: string; arguments: string[] }[];
}

export interface Status {
  uri: string;
  model: string;
  tokens: number;
  budget: number;
  estimated: boolean;
  refused: boolean;
  sending: boolean;
  activity: string | null;
  question?: Question | null;
  title: string;
  text: string;
}

export interface PileTurn {
  label: string;
  budget: number;
  cached: number | null;
  sources: { name: string; tokens: number }[];
}

export interface Piece {
  source: string;
  label: string;
  tokens: number;
  state: string;
  why: string | null;
  text: string | null;
  uri: string | null;
  line: number | null;
}

export interface Details {
  title: string;
  headline: string;
  tokens: number;
  budget: number;
  notes: string[];
  pieces: Piece[];
  steps: { call: string; result: string; isError: boolean }[];
}

export interface Pile {
  uri: string;
  report: string;
  turns: PileTurn[];
  details: Details;
}

export interface EditorState {
  tabs?: string[];
  active?: string | null;
  cursor?: { uri: string; line: number } | null;
  selection?: { uri: string; first: number; last: number; text: string } | null;
  problems?: { uri: string; line: number; severity: string; message: string; source: string }[];
}

export interface TerminalCommand {
  id: string;
  command: string;
  output: string | null;
  exitCode: number | null;
  cwd: string | null;
  note: string | null;
  running?: boolean;
  amend?: boolean;
}

export interface Mentioned {
  uri: string;
  lines: [number, number] | null;
}

export interface SavedChat {
  uri: string;
  title: string;
  branch: string | null;
  age: string;
  line: number | null;
  match: string | null;
}

export interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

export interface ReviewedFile {
  uri: string;
  name: string;
  oldUri: string | null;
  before: string | null;
  after: string | null;
  hunks: Hunk[];
  cautions: { line: number | null; message: string }[];
}

export interface Review {
  chat: string;
  title: string;
  inPlace: boolean;
  made?: boolean;
  notes: string[];
  files: ReviewedFile[];
}

export interface Verdict {
  files: { uri: string; hunks: number[] }[];
}

export interface Changed {
  chat: string | null;
  clean: string[];
  reveal: { uri: string; line: number } | null;
}

export interface Rewrite extends Mentioned {
  commit: boolean;
  near: string | null;
}

export interface Pick {
  title: string;
  items: { label: string; detail: string | null }[];
}

export interface Input {
  title: string;
  prompt: string;
  secret: boolean;
}

export type Keys = Record<string, string>;

export const place = new RequestType<Placement, { applied: boolean }, void>("ampersat/place");
export const clipboard = new RequestType<{ text: string }, null, void>("ampersat/clipboard");
export const review = new RequestType<Review, Verdict | null, void>("ampersat/review");
export const changed = new RequestType<Changed, null, void>("ampersat/changed");
export const commitMessage = new RequestType<{ chat: string; uri: string; text: string }, { applied: boolean }, void>(
  "ampersat/commitMessage",
);
export const save = new RequestType<{ folder: string }, null, void>("ampersat/save");
export const reload = new RequestType<{ uri: string; version: number }, null, void>("ampersat/reload");
export const pick = new RequestType<Pick, { index: number } | null, void>("ampersat/pick");
export const input = new RequestType<Input, { text: string } | null, void>("ampersat/input");
export const storeKey = new RequestType<{ provider: string; key: string }, null, void>("ampersat/storeKey");
export const status = new NotificationType<Status>("ampersat/status");
export const pile = new NotificationType<Pile>("ampersat/pile");

export const editorState = new NotificationType<EditorState>("ampersat/editorState");
export const terminal = new NotificationType<TerminalCommand>("ampersat/terminal");
export const keys = new NotificationType<{ keys: Keys }>("ampersat/keys");
export const newChat = new RequestType<{ near: string | null; mention: Mentioned | null }, { uri: string }, void>(
  "ampersat/newChat",
);
export const rewrite = new RequestType<Rewrite, { uri: string }, void>("ampersat/rewrite");
export const chats = new RequestType<{ near: string | null; query: string }, SavedChat[], void>("ampersat/chats");
export const renameChat = new RequestType<{ uri: string; title: string | null }, { uri: string }, void>(
  "ampersat/renameChat",
);
export const deleteChat = new RequestType<{ uri: string }, { uri: string }, void>("ampersat/deleteChat");
export const mention = new RequestType<Mentioned, { text: string }, void>("ampersat/mention");
export const models = new RequestType<object, { id: string; detail: string }[], void>("ampersat/models");
export const uncaptured = new RequestType<{ uri: string }, boolean, void>("ampersat/uncaptured");
