"""Which tensors of a queue lie side by side in one slot, where no `reuse_id` says so."""

from ascir_dump.model.dataflow import Dataflow


def share_group(flow: Dataflow, node: int, output: int) -> tuple[int, ...]:
    """A key that is equal for the inputs of one node that are loaded into one queue for it alone."""
    mem = flow.nodes[node].outputs[output].mem
    consumer = flow.sole_consumer(node, output)
    if mem and mem.queue and mem.position == "vecin" and consumer is not None:
        return (-1, mem.queue.id, consumer)
    return (node, output)
