"""Rewrites what derives from the declarations: the generic schemas and the docs' reference page."""

from collections.abc import Iterator
from pathlib import Path

import msgspec.inspect

from tfx_vision.schemas.fields import COMMON_FIELDS
from tfx_vision.schemas.options import Options, flag
from tfx_vision.schemas.tasks import TASK_NAMES, get_task
from tfx_vision.schemas.tfdv import build_schema, schema_text
from tfx_vision.schemas.training import ClusterOptions, TrainingOptions

ROOT = Path(__file__).resolve().parents[1]


def option_rows(kind: type, inherited: type | None = None) -> Iterator[str]:
    shared = (
        {(f.name, f.default) for f in msgspec.structs.fields(inherited)} if inherited else set()
    )
    yield "| option | meaning | default |\n|---|---|---|"
    for field in msgspec.inspect.type_info(kind).fields:
        if (field.name, field.default) not in shared:
            described, inner = field.type.extra_json_schema, field.type.type
            choices = next(
                (t.values for t in getattr(inner, "types", [inner]) if hasattr(t, "values")), ()
            )
            usage = (
                f"{flag(field.name)} {described.get('title') or '|'.join(choices)}".strip().replace(
                    "|", "\\|"
                )
            )
            meaning, _, usual = described["description"].partition(" (default: ")
            default = usual.removesuffix(")") or (
                "" if field.default in (None, False) else field.default
            )
            yield f"| `{usage}` | {meaning} | {default} |"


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
