"""npu-emu disasm"""

from argparse import ArgumentParser, Namespace

from ..asm.disassembler import disassemble
from ..host.files import check_writable, write_whole
from .files import program_files
from .options import add_source_arguments, binary_from


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument("-o", dest="output", metavar="FILE", help="write here instead of printing")


def run(args: Namespace) -> int:
    binary = binary_from(args)
    text = disassemble(binary)
    if args.output is None:
        print(text, end="")
        return 0
    check_writable([args.output], keep=program_files(args, binary))
    with write_whole(args.output) as file:
        file.write(text.encode(errors="backslashreplace"))
    return 0
