"""Moving an example's arithmetic to its chunk, where each operation runs once for all examples.

Scheduling an operation on a scalar takes TensorFlow as long as decoding a few hundred pixels. The
tasks are written for one example, and this splits the graph that they trace.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import tensorflow as tf

# What `vectorized_map` converts.
_ANY_INPUT_MAY_VARY = frozenset({
    "Abs", "AddV2", "Cast", "ConcatV2", "Equal", "Exp", "FloorDiv", "FloorMod", "Greater",
    "GreaterEqual", "Less", "LessEqual", "LogicalAnd", "LogicalOr", "Maximum", "Minimum", "Mul",
    "Neg", "Pack", "Pow", "RealDiv", "Round", "SelectV2", "Sqrt", "Sub", "Unpack",
})  # fmt: skip
_FIRST_INPUT_MAY_VARY = frozenset({"All", "ExpandDims", "Reshape", "StridedSlice", "Sum", "Tile"})
# In float32, the last bit of these would depend on how the examples are cut into chunks.
_ROUNDING = frozenset({"Exp", "Pow", "Sqrt", "Sum"})
_MOST_ELEMENTS = 64


class Hoisted:
    """A function of one example, as `for_chunk` on many of them and then `for_example` on each."""

    def __init__(self, function: Callable[..., Any], chunk_spec: Sequence[Any]) -> None:
        specs = _rows_of(chunk_spec)
        self._traced = _trace(function, specs)
        self._graph = self._traced.graph.as_graph_def()
        self._arguments = self._traced.inputs[: len(tf.nest.flatten(specs))]
        ops = self._traced.graph.get_operations()
        early = _hoistable(ops, self._arguments)
        self._late = _needed(self._traced.outputs, early)
        passed = {t.name: t for op in ops if op in self._late for t in op.inputs if t.op in early}
        self._passed = list(passed.values())
        # Traced here, since tf.data's debug mode would run them eagerly, with no graph to copy to.
        self.for_chunk = _trace(self._for_chunk, chunk_spec)
        self.for_example = _trace(self._for_example, _rows_of(self.for_chunk.structured_outputs))

    def _for_chunk(self, *chunk: Any) -> tuple[tf.Tensor, ...]:
        values = dict(zip(_names(self._arguments), tf.nest.flatten(chunk), strict=True))
        made = [tensor for tensor in self._passed if tensor.name not in values]
        ops = _needed(made, {tensor.op for tensor in self._arguments})
        # Only what is read, since `vectorized_map` copies each input.
        read = {t.name: values[t.name] for op in ops for t in op.inputs if t.name in values}
        results = tf.vectorized_map(
            lambda row: self._run(ops, row, made), read, fallback_to_while_loop=False
        )
        values |= dict(zip(_names(made), results, strict=True))
        return tuple(values[tensor.name] for tensor in self._passed)

    def _for_example(self, *passed: tf.Tensor) -> Any:
        traced = self._traced
        fed = _names([*self._passed, *traced.inputs[len(self._arguments) :]])
        given = dict(zip(fed, [*passed, *map(tf.identity, traced.captured_inputs)], strict=True))
        results = self._run(self._late, given, traced.outputs)
        return tf.nest.pack_sequence_as(traced.structured_outputs, results)

    def _run(
        self,
        ops: Collection[tf.Operation],
        given: Mapping[str, tf.Tensor],
        wanted: Sequence[tf.Tensor],
    ) -> list[tf.Tensor]:
        """Copies these operations into the graph that is being traced."""
        names, read = {op.name for op in ops}, {t.name for op in ops for t in op.inputs}
        part = tf.compat.v1.GraphDef(
            node=[node for node in self._graph.node if node.name in names],
            library=self._graph.library,
            versions=self._graph.versions,
        )
        inputs = {name: value for name, value in given.items() if name in read}
        results = tf.graph_util.import_graph_def(part, inputs, _names(wanted))
        for result, tensor in zip(results, wanted, strict=True):
            result.set_shape(tensor.shape)
        return results


def _rows_of(chunk: Any) -> Any:
    return tf.nest.map_structure(lambda part: tf.TensorSpec(part.shape[1:], part.dtype), chunk)


def _trace(function: Callable[..., Any], specs: Sequence[Any]) -> Any:
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def _hoistable(ops: Iterable[tf.Operation], arguments: Iterable[tf.Tensor]) -> set[tf.Operation]:
    """The arguments, and the small operations that follow from them and constants alone."""
    varying, constant = {tensor.op for tensor in arguments}, set[tf.Operation]()
    for op in ops:
        sources = [tensor.op for tensor in op.inputs]
        free = len(sources) if op.type in _ANY_INPUT_MAY_VARY else 1
        if op.type == "Const" or (_is_small(op) and constant.issuperset(sources)):
            constant.add(op)
        elif (
            _is_small(op)
            and all(source in varying or source in constant for source in sources[:free])
            and constant.issuperset(sources[free:])
        ):
            varying.add(op)
    return varying


def _is_small(op: tf.Operation) -> bool:
    return (op.type in _ANY_INPUT_MAY_VARY or op.type in _FIRST_INPUT_MAY_VARY) and all(
        tensor.shape.is_fully_defined()
        and tensor.shape.num_elements() <= _MOST_ELEMENTS
        and not (op.type in _ROUNDING and tensor.dtype == tf.float32)
        for tensor in op.outputs
    )


def _needed(wanted: Iterable[tf.Tensor], given: Collection[tf.Operation]) -> set[tf.Operation]:
    needed, waiting = set(), [tensor.op for tensor in wanted]
    while waiting:
        if (op := waiting.pop()) not in needed and op not in given:
            needed.add(op)
            waiting += [*(tensor.op for tensor in op.inputs), *op.control_inputs]
    return needed


def _names(tensors: Iterable[tf.Tensor]) -> list[str]:
    return [tensor.name for tensor in tensors]
