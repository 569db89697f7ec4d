"""Source files as editors and input methods save them."""

import pytest

import npu_emu
from npu_emu.asm.assembler import assemble_text
from npu_emu.diag.errors import AssemblyError
from npu_emu.diag.text_files import decode_text
from npu_emu.program import EXAMPLES, load_binary
from support import cli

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


PRINTS = '.include "sync.inc"\n.include "own.inc"\n.kernel k\nprint "{}"\nsay\nhalt\n.end\n'


def save(folder, word, encoding, tail=b""):
    (folder / "own.inc").write_bytes(f'.macro say\nprint "{word}"\n.endm'.encode(encoding))
    (folder / "k.s").write_bytes(PRINTS.format(word).encode(encoding) + tail)
    return folder / "k.s"


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_given_encoding_holds_for_the_users_files_and_not_for_the_library(tmp_path, encoding):
    path = save(tmp_path, "状态", encoding)  # whose GBK bytes are valid UTF-8 too
    assert npu_emu.load(path, encoding=encoding).run().prints == ["状态", "状态"]
    assert cli("run", path, "--encoding", encoding).stdout.startswith("状态\n状态\n")


def test_a_stray_byte_in_a_comment_is_kept_and_does_no_harm(tmp_path):
    path = save(tmp_path, "结果正确", "utf-8", b"; caf\xe9s\n")
    program = npu_emu.load(path, encoding="utf-8")
    assert program.run().prints == ["结果正确", "结果正确"]
    program.save(tmp_path / "k.elf")
    assert npu_emu.load(tmp_path / "k.elf").run().prints == ["结果正确", "结果正确"]
    file = decode_text(path.read_bytes(), "utf-8")
    assert file.encode(file.text) == path.read_bytes()


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("utf-8", "the string holds bytes that are not text in this encoding"),
        ("utf-32", "it is not text in utf-32"),
        ("klingon", "'klingon' is not an encoding"),
        ("hex", "'hex' is not an encoding"),
    ],
)
def test_a_wrong_encoding_is_an_error(tmp_path, encoding, expected):
    with pytest.raises(AssemblyError, match=expected):
        npu_emu.load(save(tmp_path, "结果正确", "gbk"), encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["p $x5\n", "c\r\n# !\r\n", "c # °\n", ";加\n", "c\r"])
def test_a_very_short_file(text, encoding):
    assert decode_text(text.encode(encoding)).text.removeprefix("\ufeff") == text


def test_a_byte_order_mark_and_a_stray_byte_get_the_advice_that_works(tmp_path):
    path = save(tmp_path, "结果正确", "utf-8-sig", b"; caf\xe9\n")
    assert "--encoding utf-8" in cli("run", path).stderr
    assert cli("run", path, "--encoding", "utf-8").stdout.startswith("结果正确\n")
