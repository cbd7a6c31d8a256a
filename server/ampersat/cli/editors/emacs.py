"""Provides the settings that connect Emacs 30 or later to the server through eglot."""

from pathlib import Path

from ampersat.chat.mentions import SIGILS
from ampersat.cli.editors.snippet import Snippet, config_home

PROGRAMS = ("emacs",)
USAGE = "Then run `ampersat chat`. C-M-i completes a mention, C-c C-c sends, and C-c C-k stops."

_INIT = r"""(define-derived-mode ampersat-mode text-mode "Ampersat"
  "A chat with a model."
  ;; Completion replaces the symbol at point, so a whole mention must be one.
  (dolist (character (string-to-list "@SIGILS/.-"))
    (modify-syntax-entry character "_"))
  (visual-line-mode)
  (eglot-ensure))
(add-to-list 'auto-mode-alist '("\\.chat\\.md\\'" . ampersat-mode))
(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs '(ampersat-mode PROGRAM "serve")))
(defun ampersat-execute (command)
  (eglot-execute (eglot-current-server)
                 `(:command ,command :arguments [,(eglot-path-to-uri buffer-file-name)])))
(keymap-set ampersat-mode-map "C-M-i" #'completion-at-point)
(keymap-set ampersat-mode-map "C-c C-c" (lambda () (interactive) (ampersat-execute "ampersat.send")))
(keymap-set ampersat-mode-map "C-c C-k" (lambda () (interactive) (ampersat-execute "ampersat.stop")))
"""


def lines(program: str) -> list[Snippet]:
    """Returns the snippet for the user's init file. `program` is the command that starts Ampersat."""
    home = Path.home()
    usual = home / ".emacs.d" / "init.el"
    files = (home / ".emacs.el", home / ".emacs", usual, config_home() / "emacs" / "init.el")
    quoted = '"{}"'.format(program.replace("\\", "\\\\").replace('"', '\\"'))
    return [
        Snippet(
            next((file for file in files if file.exists()), usual),
            ";;",
            _INIT.replace("SIGILS", SIGILS).replace("PROGRAM", quoted),
        )
    ]
