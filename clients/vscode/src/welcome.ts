// Tells a new user, once, that Ampersat is there, and opens the walkthrough.

import { commands, type ExtensionContext, window } from "vscode";

const WELCOMED = "welcomed";
const BUTTONS = { "Get Started": "ampersat.walkthrough", "New Chat": "ampersat.chat.new" };

export async function welcome({ globalState }: ExtensionContext): Promise<void> {
  if (globalState.get(WELCOMED)) return;
  await globalState.update(WELCOMED, true);
  const titles = Object.keys(BUTTONS) as (keyof typeof BUTTONS)[];
  const choice = await window.showInformationMessage("Ampersat is ready to chat about your code.", ...titles);
  if (choice) await commands.executeCommand(BUTTONS[choice]);
}

/** VS Code reads the extensions' walkthroughs only when one is first asked for, and that time it shows its own. */
export async function openWalkthrough(): Promise<void> {
  const open = () => commands.executeCommand("workbench.action.openWalkthrough", "ampersat.ampersat#start");
  await open();
  await open();
}
