"""One fault for each rule, to be run with --mode CHECK_NAN_INF."""

from common import tensor, weight
from mindspore import ParameterTuple, nn, ops

log, sqrt, exp, divide, total = ops.Log(), ops.Sqrt(), ops.Exp(), ops.RealDiv(), ops.ReduceSum()
argmax, assign_add = ops.Argmax(), ops.AssignAdd()
gradients_of = ops.GradOperation(get_by_list=True)


class Ratio(nn.Cell):
    def construct(self, x):
        y = divide(x, x)  # @ratio
        return y + 1


class Choice(nn.Cell):
    def construct(self, x):
        scores = log(x)  # @choice
        return argmax(scores)


class Normalised(nn.Cell):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm2d(1)

    def construct(self, x):
        return self.norm(exp(x))  # @statistics


class Roots(nn.Cell):
    """Its loss is finite. Of two square roots, only the second has an infinite gradient."""

    def __init__(self):
        super().__init__()
        self.weight = weight([1.0, 2.0], type(self).__name__)

    def construct(self, x):
        harmless = sqrt(self.weight + 1)
        steep = sqrt(self.weight * x)  # @gradient
        return total(harmless + steep)


class Logarithm(nn.Cell):
    """Its gradient is finite."""

    def __init__(self):
        super().__init__()
        self.weight = weight([1.0, 2.0], type(self).__name__)

    def construct(self, x):
        terms = log(x)  # @loss
        return total(terms + exp(self.weight))


class Slope(nn.Cell):
    def __init__(self):
        super().__init__()
        self.weight = weight([1.0, 2.0], type(self).__name__)

    def construct(self, x):
        return total(exp(self.weight * x))


class UpdateByHand(nn.Cell):
    def __init__(self):
        super().__init__()
        self.net = Slope()
        self.weights = ParameterTuple(self.net.trainable_params())

    def construct(self, x):
        gradient = gradients_of(self.net, self.weights)(x)[0]
        sign = divide(gradient, ops.Abs()(gradient))  # @by_hand
        assign_add(self.net.weight, -sign)
        return x


def train(net, batches):
    step = nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.001, 0.9))
    for batch in batches:
        step(tensor(batch))


Ratio()(tensor([[1.0, 0.0, 2.0], [3.0, 4.0, 5.0]])).asnumpy()
Choice()(tensor([[1.0, -1.0]])).asnumpy()
Normalised().set_train()(tensor([[[[1.0, 100.0]]], [[[2.0, 3.0]]]]))
train(Roots(), [[1.0, 1.0], [1.0, 1.0], [1.0, 0.0]])
train(Logarithm(), [[1.0, 1.0], [1.0, -1.0]])
UpdateByHand()(tensor([1.0, 0.0]))
print(Slope()(tensor([1.0, 1.0])).asnumpy())
