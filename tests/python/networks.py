"""Convolutional networks written layer by layer, and the usual blocks that split, join and shuffle."""

from typing import NamedTuple

import numpy as np
from onnx.helper import make_node
from op_models import graph_model, random_array


class Tensor(NamedTuple):
    name: str
    channels: int


class Network:
    """Starts from the input `x`, whose axis 1 holds the channels. Nodes are named `Conv0`, `Conv1` and on."""

    def __init__(self, rng, shape, dtype=np.float32):
        self.rng = rng
        self.feeds = {"x": random_array(rng, shape, dtype)}
        self.x = Tensor("x", shape[1])
        self.nodes = []
        self.constants = {}

    def model(self, *outputs, free=False):
        names = [output.name for output in outputs]
        return graph_model(self.nodes, self.feeds, outputs=names, constants=self.constants, free=free)

    def name_of(self, operand):
        if isinstance(operand, Tensor):
            return operand.name
        name = f"constant{len(self.constants)}"
        self.constants[name] = operand
        return name

    def node(self, op, operands, widths, **attributes):
        """An operand is a tensor or a constant. There is a result for each of the `widths`."""
        name = f"{op}{sum(node.op_type == op for node in self.nodes)}"
        results = [Tensor(f"{name}_{i}", width) for i, width in enumerate(widths)]
        inputs = [self.name_of(operand) for operand in operands]
        self.nodes.append(make_node(op, inputs, [result.name for result in results], name, **attributes))
        return results

    def add(self, op, x, *others, channels=None, **attributes):
        return self.node(op, [x, *others], [channels or x.channels], **attributes)[0]

    def weights(self, *shape):
        """Scaled so that activations neither vanish nor grow."""
        return random_array(self.rng, shape) / np.float32(np.sqrt(np.prod(shape[1:])))

    def conv(self, x, channels, size=1, group=1, **attributes):
        attributes.setdefault("pads", [size // 2] * 4)
        weights = self.weights(channels, x.channels // group, size, size)
        return self.add(
            "Conv", x, weights, self.weights(channels), channels=channels, group=group, **attributes
        )

    def conv_relu(self, *arguments, **attributes):
        return self.add("Relu", self.conv(*arguments, **attributes))

    def depthwise(self, x, size=3, **attributes):
        return self.conv(x, x.channels, size, group=x.channels, **attributes)

    def pool(self, x, op="MaxPool", stride=1):
        return self.add(op, x, kernel_shape=[3, 3], pads=[1] * 4, strides=[stride] * 2)

    def split(self, x, parts):
        return self.node("Split", [x], [x.channels // parts] * parts, axis=1, num_outputs=parts)

    def concat(self, *pieces):
        return self.add("Concat", *pieces, channels=sum(piece.channels for piece in pieces), axis=1)

    def shuffle(self, x, groups):
        """As exporters write it for free sizes."""
        batch, image = self.add("Shape", x, end=1), self.add("Shape", x, start=2)
        digits = self.add("Concat", batch, [groups, x.channels // groups], image, axis=0)
        swapped = self.add("Transpose", self.add("Reshape", x, digits), perm=[0, 2, 1, 3, 4])
        return self.add("Reshape", swapped, self.add("Shape", x))


def shufflenet_v1(net, x, groups):
    def branch(x, channels, stride):
        narrow = net.shuffle(net.conv_relu(x, 6 * groups, group=groups), groups)
        return net.conv(net.depthwise(narrow, strides=[stride] * 2), channels, group=groups)

    for _ in range(2):
        x = net.add("Relu", net.concat(net.pool(x, "AveragePool", 2), branch(x, x.channels, 2)))
        x = net.add("Relu", net.add("Add", x, branch(x, x.channels, 1)))
    return x


def shufflenet_v2(net, x, groups):
    for _ in range(4):
        *kept, last = net.split(x, groups)
        last = net.conv_relu(net.depthwise(net.conv_relu(last, last.channels)), last.channels)
        x = net.shuffle(net.concat(*kept, last), groups)
    return x


def shuffles_by_index(net, x):
    """As `x[:, order]` is exported."""
    order = np.arange(x.channels).reshape(2, -1).T.ravel()
    for _ in range(3):
        x = net.add("Gather", net.conv_relu(x, x.channels), order, axis=1)
    return x


def ghostnet(net, x):
    def ghost(x, channels):
        primary = net.conv_relu(x, (channels + 1) // 2)
        both = net.concat(primary, net.add("Relu", net.depthwise(primary)))
        return net.add("Slice", both, [0], [channels], [1], channels=channels)

    for _ in range(3):
        x = net.add("Add", x, ghost(ghost(x, 37), x.channels))
    return x


def c2f(net, x):
    for _ in range(3):
        parts = net.split(net.conv_relu(x, 20), 2)
        for _ in range(2):
            parts.append(net.add("Add", parts[-1], net.conv_relu(net.conv_relu(parts[-1], 10, 3), 10, 3)))
        x = net.concat(*parts)
    return x


def cspnet(net, x):
    for _ in range(3):
        kept, changed = net.split(net.conv_relu(x, 28), 2)
        x = net.concat(kept, net.conv_relu(changed, 14, 3))
    return x


def res2net(net, x):
    for _ in range(3):
        *parts, kept = net.split(net.conv_relu(x, 52), 4)
        done = []
        for part in parts:
            done.append(net.conv_relu(net.add("Add", done[-1], part) if done else part, 13, 3))
        x = net.add("Relu", net.add("Add", x, net.conv(net.concat(*done, kept), x.channels)))
    return x


def inception(net, x):
    for _ in range(3):
        wide = [net.conv_relu(net.conv_relu(x, 6), 9, size) for size in (3, 5)]
        x = net.concat(net.conv_relu(x, 16), *wide, net.conv_relu(net.pool(x), 5))
    return x


def squeezenet(net, x):
    for _ in range(3):
        narrow = net.conv_relu(net.pool(x, stride=2), 7)
        x = net.concat(net.conv_relu(narrow, 19), net.conv_relu(narrow, 19, 3))
    return x
