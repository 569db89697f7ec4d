"""npu-emu asm"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ..diag.errors import AssemblyError
from ..host.files import check_writable
from ..isa.binary import findings_of
from ..program import Program
from ..result import Result
from .files import program_files
from .options import add_json_argument, add_source_arguments, binary_from, claim_standard_output
from .output import print_findings, print_json


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "-o",
        dest="output",
        metavar="FILE",
        help="the binary to write (default: NAME.elf in this folder; none with --listing)",
    )
    parser.add_argument("--listing", action="store_true", help="print the code beside the source")
    parser.add_argument("--strict", action="store_true", help="treat warnings as errors")
    add_json_argument(parser)


def run(args: Namespace) -> int:
    output = args.output
    if output is None and not args.listing:
        output = f"{Path(args.file).stem}.elf"
    claim_standard_output([output], "--json, --listing and -o", args.json, args.listing)
    binary = binary_from(args)
    warnings = findings_of(warning for kernel in binary.kernels for warning in kernel.warnings)
    if warnings and args.strict:
        raise AssemblyError([replace(w, severity="error") for w in warnings], binary.sources)
    check_writable([output], keep=program_files(args, binary))
    if output is not None:
        Program(binary).save(output)
    if args.listing:
        from ..asm.disassembler import listing

        print(listing(binary).rstrip("\n"))
    if args.json:
        print_json(Result(findings=warnings).to_json())
    else:
        print_findings(warnings, binary.sources)
    return 0
