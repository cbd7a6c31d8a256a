// Keeps API keys in VS Code's secret storage. They reach the server over its standard input, never through a file.

import { type SecretStorage, window } from "vscode";
import type { Keys } from "./protocol";

const SECRET = "keys";
const HOSTED = ["anthropic", "openai", "gemini", "openrouter", "kimi", "glm"];
const OTHER = "Another provider…";

export async function storedKeys(secrets: SecretStorage): Promise<Keys> {
  try {
    return JSON.parse((await secrets.get(SECRET)) ?? "{}") as Keys;
  } catch {
    // A locked keyring must not stop the server from starting. The server reports any key that it is missing.
    return {};
  }
}

export async function setKey(secrets: SecretStorage): Promise<void> {
  const keys = await storedKeys(secrets);
  const names = [...new Set([...HOSTED, ...Object.keys(keys)]), OTHER];
  const items = names.map((label) => ({ label, description: Object.hasOwn(keys, label) ? "has a key" : "" }));
  let provider = (await window.showQuickPick(items, { title: "Whose API key?" }))?.label;
  if (provider === OTHER) {
    provider = (await window.showInputBox({ prompt: "The NAME of [providers.NAME] in your config.toml" }))?.trim();
  }
  if (!provider) return;
  const key = await window.showInputBox({ title: `API key for ${provider}`, password: true, ignoreFocusOut: true });
  if (!key?.trim()) return;
  await secrets.store(SECRET, JSON.stringify({ ...(await storedKeys(secrets)), [provider]: key.trim() }));
  window.setStatusBarMessage(`The key for ${provider} is stored`, 5000);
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
