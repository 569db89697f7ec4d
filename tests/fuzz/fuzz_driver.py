"""What the fuzzers share: the command line, and source files to start from."""

import argparse
import itertools
import random
import sys
import time
import traceback
from pathlib import Path

ROOT = Path(__file__).parents[2]
LIBRARY = ROOT / "programs" / "include"
VALID_SOURCES = sorted([*ROOT.glob("tests/asm/language/*.s"), *ROOT.glob("programs/*.s")])
SLOW_SECONDS = 20


def run_case(case, seed, number):
    """A case depends only on its seed and number, so that a failure can be run again alone."""
    started = time.process_time()
    try:
        return case(random.Random(f"{seed}/{number}"))
    except Exception as error:
        error.add_note(f"to repeat: --seed {seed} --first {number} --seconds 0")
        raise
    finally:
        if time.process_time() - started > SLOW_SECONDS:
            print(f"slow: --seed {seed} --first {number}")


def main(case, description):
    """`case` takes a random.Random, and says whether its input was accepted."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    options = parser.parse_args()
    deadline, accepted, failures = time.monotonic() + options.seconds, 0, set()
    for count in itertools.count(1):
        try:
            accepted += run_case(case, options.seed, options.first + count - 1)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1][:2]
            if place not in failures:
                traceback.print_exc()
            failures.add(place)
        if time.monotonic() >= deadline:
            break
    print(f"{count} cases, {accepted} accepted, failures in {len(failures)} places")
    sys.exit(bool(failures))
