"""Starts code-server with the packaged extension, and Chromium to look at it."""

import contextlib
import json
import os
import re
import shutil
import subprocess

import psutil
from playwright.sync_api import sync_playwright

from scripts.programs import UnavailableError, conda_prefix
from scripts.vscode_build import package
from tests.real.editors.vscode.window import PATIENCE, Window
from tests.support.sandbox import AMPERSAT, eventually

BROWSER_FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
USER_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.reduceMotion": "on",
    "chat.disableAIFeatures": True,
    "editor.cursorBlinking": "solid",
    "extensions.autoCheckUpdates": False,
    "telemetry.telemetryLevel": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "json.schemaDownload.enable": False,
    "terminal.integrated.gpuAcceleration": "off",
    "terminal.integrated.localEchoEnabled": "off",
    # A user's habits that must not reach a chat.
    "files.autoSave": "off",
    "files.trimTrailingWhitespace": True,
    "files.trimFinalNewlines": True,
    "editor.formatOnSave": True,
    # Ampersat saves a changed file in another way if saving does nothing else to it.
    "[ini]": {"files.trimTrailingWhitespace": False, "files.trimFinalNewlines": False, "editor.formatOnSave": False},
}


def chromium():
    def find():
        return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

    if not find() and shutil.which("apt-get") and os.geteuid() == 0:
        apt = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]
        environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        for job in (["update"], ["install", "-y", "--no-install-recommends", "chromium", "fonts-dejavu-core"]):
            subprocess.run([*apt, *job], env=environment, capture_output=True)
    if not (found := find()):
        raise UnavailableError("the VS Code tests need Chromium on PATH")
    return found


@contextlib.contextmanager
def code_server(folder, home):
    """Yields its address and its process. It sees none of the user's variables, settings or shell files."""
    prefix = conda_prefix("code-server", "code-server=4.114")
    (folder / "user").mkdir(parents=True, exist_ok=True)
    (folder / "user" / ".bashrc").write_text("PS1='ready$ '\n")
    (folder / "bin").mkdir()
    (folder / "bin" / "ampersat").symlink_to(AMPERSAT)
    path = [entry for entry in os.get_exec_path() if not shutil.which("ampersat", path=entry)]
    environment = {
        "PATH": os.pathsep.join([str(folder / "bin"), *path]),
        # Without this, VS Code takes its variables from a login shell.
        "VSCODE_CLI": "1",
        "HOME": str(folder / "user"),
        "SHELL": shutil.which("bash"),
        "LANG": "C.UTF-8",
        "AMPERSAT_HOME": str(home),
        "EXTENSIONS_GALLERY": "{}",
    }
    # Its own wrapper would take whichever node is on PATH.
    command = [prefix / "bin" / "node", prefix / "share" / "code-server" / "out" / "node" / "entry.js"]
    command += ["--user-data-dir", folder / "data", "--extensions-dir", folder / "extensions"]
    installing = [*command, "--force", "--install-extension", package(folder)]
    subprocess.run(installing, env=environment, check=True, capture_output=True)
    command += ["--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check"]
    command += ["--disable-workspace-trust", "--disable-proxy", "--session-socket", folder / "socket"]
    log = folder / "code-server.log"
    with log.open("w") as output:
        process = psutil.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield eventually(lambda: re.search(r"listening on (http://\S+)", log.read_text()), PATIENCE)[1], process
    finally:
        for each in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


@contextlib.contextmanager
def open_window(folder, sandbox, size=(1280, 800), scale=1):
    """VS Code with the sandbox's project open."""
    browser_path = chromium()
    settings = folder / "data" / "User" / "settings.json"
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(json.dumps(USER_SETTINGS))
    with code_server(folder, sandbox.home) as (address, process), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path, args=BROWSER_FLAGS)
        context = browser.new_context(
            viewport={"width": size[0], "height": size[1]},
            device_scale_factor=scale,
            permissions=["clipboard-read", "clipboard-write"],
        )
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.goto(f"{address}?folder={sandbox.root}")
        window = Window(page, sandbox, process, folder)
        window.wait_until_ready()
        yield window
        browser.close()
