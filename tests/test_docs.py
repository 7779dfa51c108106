import doctest
import runpy
import shlex
from pathlib import Path

import pytest

from waring.cli import main
from waring.decoupling.blocks.rules import RULES as BLOCK_RULES
from waring.decoupling.exact.solve import RULES as MAP_RULES
from waring.decoupling.fitted.rules import RULES as SAMPLE_RULES
from waring.decoupling.layered.rules import RULES as LAYER_RULES
from waring.forms.extension.rules import RULES as FIELD_RULES
from waring.forms.rules import RULES
from waring.networks.rules import RULES as NETWORK_RULES
from waring.numeric.cpd.rules import RULES as CPD_RULES
from waring.numeric.structured.rules import RULES as STRUCTURED_RULES
from waring.numeric.symmetric.rules import RULES as FLOAT_RULES
from waring.sysid import kernels, narx, wiener_hammerstein
from waring.verification.solve import RULES as VERIFY_RULES

ROOT = Path(__file__).parent.parent
PAGES = [
    page for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")) if b">>>" in page.read_bytes()
]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_examples_in_the_manual(page):
    assert doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed == 0


def test_commands_in_the_manual():
    lines = (ROOT / "docs/forms.md").read_text(encoding="utf-8").splitlines()
    commands = [
        shlex.split(line)[1:] for line in lines if line[:7] == "waring " and "<" not in line
    ]
    assert commands and not any(map(main, commands))


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_scripts(script, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    ("rules", "page"),
    [
        (RULES, "methods.md"),
        (FIELD_RULES, "ranks.md"),
        (CPD_RULES, "cpd.md"),
        (STRUCTURED_RULES, "structured.md"),
        (FLOAT_RULES, "symmetric.md"),
        (VERIFY_RULES, "verify.md"),
        (BLOCK_RULES, "blocks.md"),
        (NETWORK_RULES, "networks.md"),
        *((module.RULES, "sysid.md") for module in (kernels, narx, wiener_hammerstein)),
        (LAYER_RULES, "layers.md"),
        (MAP_RULES, "decoupling-methods.md"),
        (SAMPLE_RULES, "decoupling-methods.md"),
    ],
)
def test_the_picture_is_the_rule_graph(rules, page):
    assert rules.mermaid() in (ROOT / "docs" / page).read_text(encoding="utf-8")
