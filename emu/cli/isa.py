"""npu-emu isa"""

from argparse import ArgumentParser, Namespace

from ..diag.spelling import did_you_mean
from ..errors import UsageError
from ..isa import reference
from ..isa.ascend_c import CALLS, call_named, hint_for
from ..isa.table import BY_NAME


def add_arguments(parser: ArgumentParser) -> None:
    summary = "an instruction, or a call of Ascend C; without it, list all the instructions"
    parser.add_argument("mnemonic", nargs="?", metavar="MNEMONIC", help=summary)


def run(args: Namespace) -> int:
    word = args.mnemonic
    if word is None:
        print(reference.overview())
        return 0
    name, call = word.lower().partition(".")[0], call_named(word.partition(".")[0])
    # `Add` is Ascend C's vector call, and `add` our scalar instruction.
    if call in CALLS and (word == call or name not in BY_NAME):
        print(hint_for(call))
        if row := BY_NAME.get(CALLS[call]):
            print(f"\n{reference.describe(row)}")
    elif name in BY_NAME:
        print(reference.describe(BY_NAME[name]))
    else:
        family = [known for known in BY_NAME if len(name) > 2 and name in known]
        fix = f"see {', '.join(family)}" if family else did_you_mean(name, BY_NAME)
        fix = hint_for(name) or fix or "`npu-emu isa` lists them all"
        raise UsageError.saying(f"there is no instruction {word}", fix=fix)
    return 0
