import re

import pytest

from ampersat.privacy.git_output import printed_patches
from ampersat.readers.terminal.output_buffer import HEAD_BYTES, TAIL_BYTES, OutputBuffer

LOG = b"building\n" * (HEAD_BYTES // 8)


def recorded(data, *, read_every=0):
    buffer = OutputBuffer()
    for number, at in enumerate(range(0, len(data), 65_521), 1):
        buffer.add(data[at : at + 65_521])
        if read_every and number % read_every == 0:
            buffer.read()
    return buffer.read().text


def settings(count, changed_every):
    return "".join(f"hush{n} = {'x' * 80} {n % changed_every == 0}\n" for n in range(count))


@pytest.mark.parametrize("changed_every", [1, 8], ids=["one hunk", "many hunks"])
@pytest.mark.parametrize(
    "style",
    ["", "--color --graph", "--line-prefix=ci:", "--word-diff", "--color-words --graph", "--word-diff=porcelain"],
)
def test_the_rest_of_a_patch_whose_header_is_dropped_is_dropped_too(sandbox, style, changed_every):
    sandbox.commit({".env": settings(18_000, 10**9), "z.py": "old\n"})
    sandbox.commit({".env": settings(18_000, changed_every), "z.py": "new\n"})
    patches = sandbox.git("log", "-1", "-p", *style.split()).encode()
    assert len(patches) > 2 * TAIL_BYTES
    text = recorded(LOG + patches.replace(b"\n", b"\r\n") + b"$ done\n", read_every=9)
    assert text.count("hush") == 0
    assert [part.names for part in printed_patches(text)] == [("z.py",)]
    assert text.endswith("$ done\n")


def patch(lines):
    return b"diff --git a/.env b/.env\nnew file mode 100644\n--- /dev/null\n+++ b/.env\n@@ -0,0 +1,%d @@\n%s" % (
        len(lines),
        b"".join(b"+%s\n" % line for line in lines),
    )


@pytest.mark.parametrize("kept", range(5, 125, 12))
def test_wherever_the_cut_falls_in_a_patch_no_line_is_left_without_its_header(kept):
    text = recorded(LOG + patch([b"hush"] * 6) + b"y" * (TAIL_BYTES - kept - 1) + b"\n")
    assert text.count("hush") == 0 and text.endswith("yyy\n")


def test_a_patch_of_very_long_lines_is_dropped():
    text = recorded(LOG + patch([b"hush " * 400_000] * 2) + b"done\n")
    assert text.count("hush") == 0 and text.endswith("\ndone\n")


def test_a_patch_that_ends_in_the_dropped_middle_costs_the_tail_nothing():
    assert recorded(LOG + patch([b"hush"]) + b"+ step\n" * 300_000).count("+ step") >= TAIL_BYTES // 7 - 1


def test_the_count_of_omitted_bytes_includes_the_dropped_patch():
    data = LOG + patch([b"hush"] * TAIL_BYTES) + b"done\n"
    head, gap, tail = re.split(r"\[\.\.\. (\d+) bytes of output omitted \.\.\.\]\n", recorded(data))
    assert len(head) + int(gap) + len(tail) == len(data)
