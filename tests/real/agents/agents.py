"""The real agents: where each comes from, how it is pointed at the scripted model, and what its tools are called.

None of these settings makes an agent ask before it edits. That is left to Ampersat.
"""

import json

import tomlkit

from tests.real.agents.scripted_model import Call


class Codex:
    """It writes to the disk itself, and reads with a shell."""

    name, program = "codex", "codex-acp"
    packages = ("@agentclientprotocol/codex-acp@2.13.0", "@openai/codex@0.172.0")

    @staticmethod
    def configure(home, url):
        """Writes its settings in a home folder, and returns its variables."""
        off = ("apps", "plugins", "remote_plugin", "api_key_model_discovery", "daemon_auto_start")
        settings = {
            "model": "gpt-5.5",
            "model_provider": "scripted",
            "check_for_update_on_startup": False,
            "web_search": "disabled",
            "cli_auth_credentials_store": "file",
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "features": dict.fromkeys(off, False),
            "model_providers": {"scripted": {"name": "scripted", "base_url": f"{url}/v1", "wire_api": "responses"}},
        }
        (home / ".codex").mkdir()
        (home / ".codex" / "config.toml").write_text(tomlkit.dumps(settings))
        return {"NO_BROWSER": "1"}

    @staticmethod
    def read(path):
        return Call("exec_command", {"cmd": f"cat {path.name}", "login": False})

    @staticmethod
    def edit(path, old, new):
        return Call(
            "apply_patch", f"*** Begin Patch\n*** Update File: {path.name}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        )


class Gemini:
    """It asks its client to write."""

    name, program = "gemini", "gemini"
    packages = ("@google/gemini-cli@0.72.0",)

    @staticmethod
    def configure(home, url):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "model": {"name": "gemini-2.5-flash"},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        (home / ".gemini").mkdir()
        (home / ".gemini" / "settings.json").write_text(json.dumps(settings))
        return {"GEMINI_API_KEY": "made-up", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    @staticmethod
    def read(path):
        return Call("read_file", {"file_path": str(path)})

    @staticmethod
    def edit(path, old, new):
        return Call("replace", {"file_path": str(path), "instruction": "Edit.", "old_string": old, "new_string": new})
