// Keeps API keys in VS Code's secret storage. They reach the server over its standard input, never through a file.

import { type SecretStorage, window } from "vscode";
import { withoutIcons } from "./messages";
import type { Keys } from "./protocol";

const SECRET = "keys";

export async function storedKeys(secrets: SecretStorage): Promise<Keys> {
  try {
    return JSON.parse((await secrets.get(SECRET)) ?? "{}") as Keys;
  } catch {
    // A locked keyring must not stop the server from starting. The server reports any key that it is missing.
    return {};
  }
}

export async function storeKey(secrets: SecretStorage, provider: string, key: string): Promise<null> {
  await secrets.store(SECRET, JSON.stringify({ ...(await storedKeys(secrets)), [provider]: key }));
  window.setStatusBarMessage(withoutIcons(`The key for ${provider} is stored`), 5000);
  return null;
}

export async function forgetKey(secrets: SecretStorage): Promise<void> {
  const keys = Object.entries(await storedKeys(secrets));
  if (keys.length === 0) {
    void window.showInformationMessage("No API keys are stored for Ampersat in VS Code.");
    return;
  }
  const provider = await window.showQuickPick(
    keys.map(([name]) => name),
    { title: "Choose the provider whose API key to forget" },
  );
  if (!provider) return;
  await secrets.store(SECRET, JSON.stringify(Object.fromEntries(keys.filter(([name]) => name !== provider))));
  window.setStatusBarMessage(`The key for ${provider} is forgotten`, 5000);
}
