"""Source files as editors and input methods save them."""

import pytest

from npu_emu.asm.assembler import assemble_file, assemble_text
from npu_emu.diag.errors import AssemblyError

CLEAN = '; 向量加法\n.kernel k\n    li x5, 1 ; 表示\\\n    print "你好 {}", x5\n    halt\n.end\n'


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"]
)
def test_encodings_and_line_endings_change_nothing(tmp_path, encoding, ending):
    path = tmp_path / "k.s"
    path.write_bytes(CLEAN.replace("\n", ending).encode(encoding))
    assert assemble_file(path) == assemble_text(CLEAN, name=str(path))


@pytest.mark.parametrize("space", ["\t", "\u3000", "\xa0", " \u200b"])
def test_other_spaces_and_no_final_newline(space):
    text = "\ufeff" + CLEAN.replace(" ", space).rstrip("\n")
    assert assemble_text(text).kernels[0].code == assemble_text(CLEAN).kernels[0].code


def test_a_latin_1_comment(tmp_path):
    path = tmp_path / "k.s"
    path.write_bytes("; café\n.kernel k\n.end".encode("latin-1"))
    assert assemble_file(path).sources[str(path)].startswith("; café\n")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (None, "no such file or directory"),
        (b"", "there is no kernel"),
        (b"\x93NUMPY\x01\x00v\x00" + bytes(100), "binary data"),
    ],
)
def test_a_file_that_is_not_source(tmp_path, content, expected):
    path = tmp_path / "k.s"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(AssemblyError, match=expected):
        assemble_file(path)
