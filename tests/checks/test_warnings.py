"""The checks that are warnings: kernels with one mistake each, and right ones that look wrong."""

import ast
import json
import re
from pathlib import Path

import pytest

import npu_emu
from support import assert_findings_as_marked, cli, marked_findings, run_source

HERE = Path(__file__).parent
REPORTED = sorted((HERE / "reported").glob("*.s"))


def cases():
    """A file starts with a kernel, and each `; case:` after it replaces the line `; body`."""
    for path in sorted((HERE / "cases").glob("*.s")):
        frame, *bodies = path.read_text().split("; case: ")
        for title, _, body in (text.partition("\n") for text in bodies):
            yield pytest.param(frame.replace("; body\n", body), title, id=f"{path.stem}: {title}")


@pytest.mark.parametrize(("source", "title"), [*cases()])
def test_findings_are_as_marked(source, title):
    written = re.match(r"; options: (.*)", source)
    options = ast.literal_eval(written[1]) if written else {}
    findings = run_source(source, random=True, **options).findings
    assert_findings_as_marked(source, findings)
    assert bool(findings) != title.startswith("silent")
    assert all(finding.severity == "warning" and finding.fix for finding in findings)


@pytest.mark.parametrize("path", REPORTED, ids=lambda path: path.stem)
def test_a_reported_bug_is_found_and_its_cure_is_clean(path):
    source = path.read_text()
    options = {"random": True, "chip": re.search(r"; chip: (.*)", source)[1]}
    result = run_source(source, **options)
    assert_findings_as_marked(source, result.findings)
    assert result.status == "ok"
    assert run_source(source, strict=True, **options).status == "error"
    ((_, kind, _),) = marked_findings(source)
    assert kind not in {f.kind for f in run_source(source, allow=[kind], **options).findings}
    assert run_source(source, check=False, **options).findings == []
    assert run_source(source, defines={"CURED": 1}, strict=True, **options).findings == []


def test_strict_raises_and_a_profile_has_the_same_warnings():
    program = npu_emu.load(HERE / "reported/squares_in_half.s")
    with pytest.raises(npu_emu.KernelError, match="non-finite"):
        program.run(strict=True)
    assert program.profile().result.findings == program.run().findings


def test_asm_warns_and_the_binary_keeps_the_warning(tmp_path):
    source = HERE / "reported/fill_too_large.s"
    refused = cli("asm", source, "--strict", cwd=tmp_path)
    assert (refused.returncode, list(tmp_path.iterdir())) == (2, [])
    done = cli("asm", source, "--json", cwd=tmp_path)
    (warning,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, warning["kind"]) == (0, "constant-range")
    ran = cli("run", "fill_too_large.elf", "--random", "--json", cwd=tmp_path)
    assert json.loads(ran.stdout)["findings"] == [warning]


def test_a_scalar_that_becomes_zero_is_a_warning():
    source = ".kernel k\n.scalar eps, f16, 1e-3\n halt\n.end"
    assert run_source(source).findings == []
    (finding,) = run_source(source, {"eps": 1e-12}).findings
    assert (finding.kind, finding.line) == ("constant-range", 2)
