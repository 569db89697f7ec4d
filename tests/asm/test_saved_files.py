"""Source files as editors and input methods save them."""

import pytest

from npu_emu.asm.assembler import assemble_text
from npu_emu.diag.errors import AssemblyError
from npu_emu.diag.text_files import decode_text
from npu_emu.program import EXAMPLES, load_binary

CLEAN = '; 向量加法\n.kernel k\n    li x5, 1 ; 表示\\\n    print "你好 {}", x5\n    halt\n.end\n'


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"]
)
def test_encodings_and_line_endings_change_nothing(tmp_path, encoding, ending):
    path = tmp_path / "k.s"
    path.write_bytes(CLEAN.replace("\n", ending).encode(encoding))
    assert load_binary(path) == assemble_text(CLEAN, name=str(path))


@pytest.mark.parametrize("space", ["\t", "\u3000", "\xa0", " \u200b"])
def test_other_spaces_and_no_final_newline(space):
    text = "\ufeff" + CLEAN.replace(" ", space).rstrip("\n")
    assert assemble_text(text).kernels[0].code == assemble_text(CLEAN).kernels[0].code


def test_a_latin_1_comment(tmp_path):
    path = tmp_path / "k.s"
    path.write_bytes("; café\n.kernel k\n.end".encode("latin-1"))
    assert load_binary(path).sources[str(path)].startswith("; café\n")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (None, "such file or directory"),
        (b"", "there is no kernel"),
        (b"\x93NUMPY\x01\x00v\x00" + bytes(100), "binary data"),
    ],
)
def test_a_file_that_is_not_source(tmp_path, content, expected):
    path = tmp_path / "k.s"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(AssemblyError, match=expected):
        load_binary(path)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-be", "gb18030"])
def test_text_is_written_back_as_it_was_saved(encoding, mark):
    text = mark + CLEAN.replace("\n", "\r\n")
    file = decode_text(text.encode(encoding))
    assert file.text == text
    assert file.encode(text + "; 完\r\n") == (text + "; 完\r\n").encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "gbk"])
@pytest.mark.parametrize("comment", ["; 结果正确", ";*-*-*-*-*-* 和", "#!|@<>[] 错误", ";"])
def test_every_shipped_source_is_read_in_every_encoding(encoding, comment):
    for path in [*EXAMPLES.glob("*.s"), *EXAMPLES.glob("include/*")]:
        for text in (f"{comment}\n{path.read_text()}", f"{path.read_text()}{comment}"):
            assert decode_text(text.encode(encoding)).text == text, path
