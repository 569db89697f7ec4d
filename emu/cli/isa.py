"""npu-emu isa"""

from argparse import ArgumentParser, Namespace

from ..diag.spelling import did_you_mean
from ..errors import UsageError
from ..isa import reference
from ..isa.table import BY_NAME


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("mnemonic", nargs="?", metavar="MNEMONIC", help="without it, list them all")


def run(args: Namespace) -> int:
    if args.mnemonic is None:
        print(reference.overview())
        return 0
    name = args.mnemonic.lower().partition(".")[0]
    if name not in BY_NAME:
        family = [known for known in BY_NAME if len(name) > 2 and name in known]
        fix = f"see {', '.join(family)}" if family else did_you_mean(name, BY_NAME)
        fix = fix or "`npu-emu isa` lists them all"
        raise UsageError.saying(f"there is no instruction {args.mnemonic}", fix=fix)
    print(reference.describe(BY_NAME[name]))
    return 0
