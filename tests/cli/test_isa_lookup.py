"""`npu-emu isa` for someone who knows Ascend C's names."""

import re

import pytest

from npu_emu.isa.ascend_c import CALLS
from npu_emu.isa.table import BY_NAME
from support import ROOT, cli


def mnemonics_in(text):
    return set(re.findall(r"\w+", text)) & (BY_NAME.keys() - {"and", "or"})


def test_every_call_of_the_manual_is_known_and_means_the_same():
    page = (ROOT / "docs/ascend-c.md").read_text(encoding="utf-8")
    table = page.partition("## Calls")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \| (.*) \|$", table, re.MULTILINE)
    assert len(rows) > 20
    for calls, here in rows:
        names = re.findall(r"`(?:\w+::)?([A-Z][a-z]\w+|printf)", calls)
        assert set(names) <= CALLS.keys(), "add the call to isa/ascend_c.py"
        ours = set().union(*(mnemonics_in(CALLS[name]) for name in names))
        assert not mnemonics_in(here) or ours & mnemonics_in(here), calls


def test_every_instruction_that_it_names_exists():
    named = re.findall(r"\b(?:v|copy_|load\dd|fill_|cross_)\w+", " ".join(CALLS.values()))
    assert set(named) - BY_NAME.keys() == {"vector"}


@pytest.mark.parametrize(
    ("word", "words"),
    [
        ("DataCopyPad", "copy_gm_to_ub or copy_ub_to_gm"),
        ("AscendC::GatherMask<half>", "vcompress.T dst, src"),
        ("Add", "vadd.T dst"),
        ("add", "add rd"),
    ],
)
def test_a_call_leads_to_its_instructions(word, words):
    done = cli("isa", word)
    assert done.returncode == 0
    assert words in done.stdout


@pytest.mark.parametrize(
    ("word", "fix"),
    [
        ("vtanh", "no single instruction"),
        ("vaddd", "did you mean vadd"),
        ("vsinh", "lists them all"),
    ],
)
def test_an_unknown_name_gets_no_far_fetched_guess(word, fix):
    done = cli("isa", word)
    assert done.returncode == 2
    assert fix in done.stderr
