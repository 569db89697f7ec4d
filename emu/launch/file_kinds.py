"""Tells what a file is from its first bytes, so that nothing else is taken for raw tensor data.

Raw data can hold any bytes, so only signatures that are too long to occur by chance are listed.
General libraries also match two-byte signatures, and would refuse some good tensors.
"""

import codecs
import re

HEAD_BYTES = 4096
NPY, ZIP, SAFETENSORS = "a .npy file", "a zip archive", "a safetensors file"
PICKLE, TABLE, TEXT = "a pickle", "a text table of numbers", "text"

_SIGNATURES = {
    NPY: rb"\x93NUMPY",
    ZIP: rb"PK(\x03\x04|\x05\x06)",
    SAFETENSORS: rb'....\0\0\0\0\s*\{\s*["}]',
    PICKLE: rb"\x80\x02\x8a\x0al\xfc\x9c|\x80[\x04\x05]\x95....\0\0\0\0"
    rb"|\x80[\x02\x03](c[a-z_][\w.]+\n|[}\]]q\0)",
    "a gzip file": rb"\x1f\x8b\x08[\0-\x1f]....[\0\x02\x04][\0-\x0d\x13\xff]",
    "a bzip2 file": rb"BZh[1-9]1AY&SY",
    "an xz file": rb"\xfd7zXZ\0",
    "a zstd file": rb"\x28\xb5\x2f\xfd",
    "a 7z archive": rb"7z\xbc\xaf\x27\x1c",
    "a RAR archive": rb"Rar!\x1a\x07",
    "a tar archive": rb".{257}ustar",
    "an HDF5 file": rb"\x89HDF\r\n\x1a\n",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a GGUF model": rb"GGUF.\0\0\0",
    "an ONNX model": rb"\x08[\x03-\x1f](\x12[\x04-\x20][\w. -]{4}|[:B].{1,3}\n.{1,3}\n.[\w/])",
    "a TensorFlow Lite model": rb"....TFL3",
    "a Parquet file": rb"PAR1\x15",
    "an Arrow file": rb"ARROW1\0\0",
    "an SQLite database": rb"SQLite format 3\0",
    "an ELF binary": rb"\x7fELF[\x01\x02][\x01\x02]\x01",
    "a PDF document": rb"%PDF-\d\.\d",
    "an old Office document": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "a PNG image": rb"\x89PNG\r\n\x1a\n",
    "a JPEG image": rb"\xff\xd8\xff(\xe0..JFIF|\xe1..Exif|\xdb\0[\x43\x84]\0)",
    "a GIF image": rb"GIF8[79]a",
    "a BMP image": rb"BM....\0\0\0\0..\0\0[\x0c\x28\x6c\x7c]\0\0\0",
    "a WAV, AVI or WebP file": rb"RIFF....(WAVE|AVI |WEBP)",
}
_NUMBERS = rb'(?:[-+.\deE,;"\[\] \t\r\n]|nan|inf)'
# A table may have one line of column names, and the head may end inside a number.
_TABLE = rb"(?i)" + _NUMBERS + rb"{3,}\n|(?:[^\n]*\n)?" + _NUMBERS + rb"{12,}[a-z]{0,2}"
_CONTROL = rb"[\0-\x08\x0b\x0e-\x1a\x1c-\x1f\x7f]"


def kind_of(head: bytes) -> str | None:
    """What a file that starts with these bytes plainly is. None means that it may be raw data."""
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return kind
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        head = head[2:].replace(b"\0", b"")
    head = head.removeprefix(codecs.BOM_UTF8)
    if re.search(_CONTROL, head) or not re.search(rb"[\s,;]", head):
        return None
    if re.fullmatch(_TABLE, head) and re.search(rb"\d[\s,;\]\"]", head):
        return TABLE
    return TEXT if _reads_as_text(head) else None


def _reads_as_text(head: bytes) -> bool:
    """For bytes with no control character. The shorter they are, the likelier that is chance."""
    variety = len(set(head))
    if "\ufffd" in head.decode(errors="replace")[:-1]:
        return len(head) >= 256 and variety >= 12 and head.count(b"\n") >= 3
    if head.endswith((b"\n", b"\r")):
        return len(head) >= 8 and variety >= 4
    return len(head) >= 32 and variety >= 12
