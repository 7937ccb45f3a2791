"""The manual says what the product does."""

import json
import re

import jsonschema
import pytest

from onefold.cli.main import JOBS
from onefold.manifest.document import plain, read_yaml
from onefold.manifest.signatures import SIGNATURES
from tests.support.manual import PAGES, ROOT, generated, with_real_output

HOW = "run: python -m tests.support.manual"
MANUAL = "".join(page.read_text("utf-8") for page in PAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_print_what_the_page_shows(page):
    if "$ onefold map" in page.read_text("utf-8"):
        pytest.importorskip("followthemoney")
    assert with_real_output(page) == page.read_text("utf-8"), HOW


def test_generated_pages_are_current():
    for path, text in generated().items():
        assert path.read_text("utf-8") == text, HOW


def test_every_command_has_its_section():
    names = [name for job in JOBS.values() for name in job]
    for name in [*names, "decide undo", "store write"]:
        assert f"\n## onefold {name}\n" in MANUAL


def test_every_example_is_run_by_a_page():
    for folder in (ROOT / "examples").iterdir():
        assert f"$ cd examples/{folder.name}\n" in MANUAL


def test_every_page_is_listed_and_every_link_leads_somewhere():
    for page in PAGES:
        assert page.parent == ROOT or f"(docs/{page.name})" in (ROOT / "README.md").read_text(
            "utf-8"
        )
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_every_link_to_a_section_names_a_heading():
    for page in PAGES:
        for target, section in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text("utf-8")):
            text = (page.parent / (target or page.name)).read_text("utf-8")
            headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert section in anchors, f"{page.name} links to {target}#{section}"


def test_every_built_in_function_is_described():
    assert [name for name in SIGNATURES if f"`{name}`" not in MANUAL] == []


def test_the_json_schema_takes_the_examples_and_finds_a_misspelt_key():
    schema = json.loads((ROOT / "docs/manifest.schema.json").read_text("utf-8"))
    validator = jsonschema.Draft7Validator(schema)
    documents = [plain(read_yaml(path)) for path in ROOT.glob("examples/*/*.yaml")]
    manifests = [document for document in documents if "ingestion_model" in document]
    assert len(manifests) >= 5
    for manifest in manifests:
        validator.validate(manifest)
        manifest["ingestion_model"]["resources"][0]["pipeline"][-1]["rol"] = "buyer"
        assert not validator.is_valid(manifest)
