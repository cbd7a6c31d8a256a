"""The tests share one editor, one project and one scripted model."""

import shutil

import pytest

from ampersat.crashes import crash_file
from tests.real.editors.vscode.launch import open_window
from tests.real.editors.vscode.reviewing import Review, Work
from tests.support.model_server import ModelServer
from tests.support.sandbox import Sandbox, fail_if_crashed

FILES = {
    "src/auth/session.py": "LIFETIME = 3600\n\n\ndef is_expired(age):\n    return age > LIFETIME\n",
    "src/cart.py": "def total(prices):\n    return sum(prices)\n",
    "notes.txt": "Ship on Friday.\n",
    "long.txt": "".join(f"line {number} of a long file\n" for number in range(3000)),
}


@pytest.fixture(scope="package")
def shared_window(tmp_path_factory):
    """Its `first_message` is what it said when the extension had just been installed."""
    folder = tmp_path_factory.mktemp("vscode").resolve()
    with ModelServer() as model:
        sandbox = Sandbox(folder / "shop", folder / "home", model)
        sandbox.commit(FILES)
        with open_window(folder / "editor", sandbox) as window:
            window.first_message = window.toasts.inner_text()
            window.command("Notifications: Clear All Notifications")
            yield window


@pytest.fixture
def model(shared_window):
    model = shared_window.sandbox.model
    model.answers.clear()
    model.requests.clear()
    model.dropped.clear()
    model.pages.clear()
    return model


@pytest.fixture
def window(shared_window, model, tmp_path):
    """With no tab open. The test's temporary folder gets a picture of how it ended."""
    shared_window.sandbox.settings()
    yield shared_window
    shared_window.page.screenshot(path=tmp_path / "end.png")
    shared_window.press("Escape")
    shared_window.close_all()
    if shared_window.toasts.count():
        shared_window.command("Notifications: Clear All Notifications")
    fail_if_crashed(shared_window.sandbox.home / "state" / crash_file().name)


@pytest.fixture
def chat(window):
    """The window, with the cursor in a new chat."""
    window.new_chat()
    return window


@pytest.fixture
def review(window):
    review = Review(window)
    yield review
    if review.tab.count():
        window.page.locator('[id="ampersat.ampersat.cancel"]').click()
        review.wait_until_closed()


@pytest.fixture
def work(window):
    yield Work(window)
    window.sandbox.git("reset", "-q")
    shutil.rmtree(window.sandbox.root / "work")
