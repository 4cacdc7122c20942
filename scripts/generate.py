"""Rewrites what derives from the declarations: the generic schemas and the docs' reference page."""

from collections.abc import Iterator
from pathlib import Path

from tfx_vision.schemas.fields import COMMON_FIELDS
from tfx_vision.schemas.options import Options, describe_options, flag
from tfx_vision.schemas.tasks import TASK_NAMES, get_task
from tfx_vision.schemas.tfdv import build_schema, schema_text
from tfx_vision.schemas.training import ClusterOptions, TrainingOptions

ROOT = Path(__file__).resolve().parents[1]


def option_rows(kind: type, inherited: type | None = None) -> Iterator[str]:
    shared = set(describe_options(inherited)) if inherited else set()
    yield "| option | meaning | default |\n|---|---|---|"
    for option in describe_options(kind):
        if option not in shared:
            usage = f"{flag(option.name)} {option.value}".strip().replace("|", "\\|")
            yield f"| `{usage}` | {option.meaning} | {option.default} |"


def key_rows(fields: list) -> Iterator[str]:
    yield "\n| record key | type | values | meaning |\n|---|---|---|---|"
    for field in fields:
        yield f"| `{field.key}` | {field.dtype} | {field.length or 'any'} | {field.doc} |"


def reference() -> str:
    lines = [
        "# Options and record keys\n",
        "`scripts/generate.py` writes this page from the declarations in `tfx_vision/schemas`.",
        "In Python, YAML and components, an option has underscores: `max_side=640`.\n",
        "## Every task\n",
        *option_rows(Options),
        *key_rows(list(COMMON_FIELDS)),
    ]
    for name in TASK_NAMES:
        task = get_task(name)
        own = [field for field in task.record(task.options()) if field not in COMMON_FIELDS]
        lines += [f"\n## {name}\n", *option_rows(task.options, Options), *key_rows(own)]
    lines += ["\n## run and compile\n", *option_rows(TrainingOptions)]
    lines += ["\n## compile\n", *option_rows(ClusterOptions)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (ROOT / "docs" / "reference.md").write_text(reference())
    for task_name in TASK_NAMES:
        (ROOT / "tfx_vision" / "schemas" / f"{task_name}.pbtxt").write_bytes(
            schema_text(build_schema(task_name))
        )
