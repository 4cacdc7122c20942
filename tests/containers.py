"""Stands in for Kubeflow: runs each step of a compiled spec by its own container command.

Each step gets a forked process, which has TFX imported already and nothing of tfx-vision's.
Run by test_installed.py, with the spec's path and a folder for the artifacts.
"""

import graphlib
import json
import multiprocessing
import runpy
import sys
from pathlib import Path

import tfx.v1  # noqa: F401


def run_command(command):
    python, flag, module, *sys.argv[1:] = command
    assert (python, flag) == ("python", "-m")
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def run_step(spec, name, folder, made):
    """`made` holds the artifacts of earlier steps, and gains this one's."""
    inputs = spec["root"]["dag"]["tasks"][name].get("inputs", {})
    declared = spec["components"][name].get("outputDefinitions", {}).get("artifacts", {})
    outputs = {
        key: {"name": f"{name}/{key}", "uri": str(folder / key), "type": output["artifactType"]}
        for key, output in declared.items()
    }
    links = {key: link["taskOutputArtifact"] for key, link in inputs.get("artifacts", {}).items()}
    answer = folder / "executor_output.json"
    request = {
        "inputs": {
            "parameterValues": {
                key: value["runtimeValue"]["constant"]
                for key, value in inputs.get("parameters", {}).items()
            },
            "artifacts": {
                key: {"artifacts": [made[link["producerTask"], link["outputArtifactKey"]]]}
                for key, link in links.items()
            },
        },
        "outputs": {
            "artifacts": {key: {"artifacts": [output]} for key, output in outputs.items()},
            "outputFile": str(answer),
        },
    }
    container = spec["deploymentSpec"]["executors"][f"{name}_executor"]["container"]
    arguments = [json.dumps(request) if each == "{{$}}" else each for each in container["args"]]
    child = multiprocessing.get_context("fork").Process(
        target=run_command, args=[container["command"] + arguments]
    )
    child.start()
    child.join()
    assert child.exitcode == 0, name
    for key, written in json.loads(answer.read_text()).get("artifacts", {}).items():
        made[name, key] = outputs[key] | written["artifacts"][0]


def main():
    spec, root, made = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]), {}
    steps = spec["root"]["dag"]["tasks"]
    earlier = {name: step.get("dependentTasks", []) for name, step in steps.items()}
    for name in graphlib.TopologicalSorter(earlier).static_order():
        run_step(spec, name, root / name, made)


if __name__ == "__main__":
    main()
