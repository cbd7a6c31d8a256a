// Finds the `ampersat` program, from the `ampersat.serverPath` setting or else on PATH.

import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { workspace } from "vscode";

const PROGRAM = process.platform === "win32" ? "ampersat.exe" : "ampersat";
const INSTALL = 'To install it, run "pipx install ." in a clone of the Ampersat repository (Python 3.11 to 3.14).';

/** Relative paths are never used, because they could run a program that came with a cloned project. */
export async function locateServer(): Promise<string> {
  const setting = workspace.getConfiguration("ampersat").get("serverPath", "").trim();
  if (setting) {
    const path = setting.replace(/^~(?=[/\\])/, homedir);
    if (!isAbsolute(path)) throw new Error(`ampersat.serverPath is "${setting}"; give a full path, or clear it.`);
    if (await isProgram(path)) return path;
    throw new Error(`There is no program at ${path}; correct or clear ampersat.serverPath. ${INSTALL}`);
  }
  // pipx and uv install into ~/.local/bin, which an editor started from the desktop may not have on its PATH.
  const folders = [...(process.env.PATH ?? "").split(delimiter), join(homedir(), ".local", "bin")];
  for (const folder of folders.filter(isAbsolute)) {
    if (await isProgram(join(folder, PROGRAM))) return join(folder, PROGRAM);
  }
  throw new Error(`The ampersat program is not on PATH. ${INSTALL} If it is installed, set ampersat.serverPath.`);
}

async function isProgram(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile();
  } catch {
    return false;
  }
}
