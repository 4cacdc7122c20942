"""Runs each page's `sh` and `python` blocks in order, in a folder of generated data."""

import importlib.util
import re
import shlex

import pytest

from scripts.generate import reference
from tests.support import ROOT
from tfx_vision import limits
from tfx_vision.cli.main import main
from tfx_vision.samples.tasks import write_sample

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"```(sh|python) ?(\w*)\n(.*?)```", re.DOTALL)
FOLDERS = {
    "videos": "triplets",
    "pairs": "segmentation",
    "clips": "flow",
    "sequences": "tracking",
    "labelled": "boxes",
    "photos": "classification",
    "crops": "thumbnails",
}


# A block may name a library that it needs, as in "python torch".
EXAMPLES = {(page, needs) for page in PAGES for _, needs, _ in BLOCK.findall(page.read_text())}


@pytest.mark.parametrize(("page", "library"), sorted(EXAMPLES), ids=lambda v: getattr(v, "name", v))
def test_examples_run(page, library, tmp_path, monkeypatch):
    if library and not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")
    monkeypatch.chdir(tmp_path)
    blocks, names = BLOCK.findall(page.read_text()), {"__name__": "docs"}
    for folder, task in FOLDERS.items():
        if any(re.search(rf"[ \"]{folder}\b", code) for _, _, code in blocks):
            write_sample(task, tmp_path / folder, count=6)
    for language, needs, code in blocks:
        if language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                with pytest.raises(SystemExit, match=r"^0$"):
                    main(shlex.split(line, comments=True)[1:])
        elif needs in ("", library):
            exec(compile(code, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_reference_and_the_stated_limits_match_the_code():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "run scripts/generate.py"
    stated = (ROOT / "docs/converting.md").read_text()
    for limit in (
        f"{limits.MAX_PIXELS // 10**6} million",
        f"{limits.MAX_FRAMES_PER_VIDEO // 10**6} million",
        f"{limits.MAX_FRAMES_PER_RECORD:,}",
        f"{limits.MAX_RECORD_BYTES >> 30} GiB",
        f"{limits.MAX_ANNOTATION_BYTES >> 30} GiB",
        f"{limits.MAX_BOXES_PER_IMAGE:,}",
    ):
        assert f"| {limit} |" in stated
