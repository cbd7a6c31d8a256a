"""Finds the parts of a text that git printed for a file. It reads no file, and does not know what is denied."""

from ampersat.privacy.git_output.commands import named_folders, printed_by
from ampersat.privacy.git_output.lines import Printed
from ampersat.privacy.git_output.matches import printed_matches
from ampersat.privacy.git_output.patches import printed_patches

__all__ = ["Printed", "named_folders", "printed_by", "printed_matches", "printed_patches"]
