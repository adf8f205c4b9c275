"""Optimisers that can skip an update, with loss scaling and an exponential moving average (EMA) of the weights."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping

import tensorflow as tf

from ivi_tf.networks.layers import Network

EPSILON = 1e-8


class Optimizer(ABC):
    """Keras' optimisers cannot skip an update across replicas. These are called outside the replicas, with their
    mean gradients. A subclass adds its slots and its `update` rule."""

    def __init__(self, name: str, network: Network, ema: Network | None = None) -> None:
        """`ema`: a copy of the network, or of part of it, which is kept at the EMA of its weights."""
        self.name, self.network_variables = name, network.named_variables()
        self.weights = {key: variable for key, variable in self.network_variables.items() if variable.trainable}
        self.slots: dict[str, dict[str, tf.Variable]] = {}
        self.ema = ema.named_variables() if ema is not None else {}
        self.restart_ema()
        self.steps = tf.Variable(0.0, trainable=False)  # Updates taken since the last reset.
        self.scales_loss = network.compute_dtype == "float16"
        self.log2_scale = tf.Variable(16.0, trainable=False)

    def zeros(self, keys: Iterable[str]) -> dict[str, tf.Variable]:
        """A variable for each of these weights. Put it in `slots` to have it stored and reset."""
        return {key: tf.Variable(tf.zeros(self.weights[key].shape), trainable=False) for key in keys}

    @abstractmethod
    def update(self, gradients: Mapping[str, tf.Tensor], rate: tf.Tensor, taken: tf.Tensor) -> None:
        """Change the weights and the slots. `taken` is 1, or 0 for an update that is skipped: the gradients are then
        zero and nothing may change. Multiplying by it spares a conditional, which a strategy does not allow here."""

    def state(self) -> dict[str, tf.Variable]:
        """The network's variables and the optimiser's own."""
        groups = {"weight": self.network_variables, "average": self.ema, **self.slots}
        groups["own"] = {"steps": self.steps, "scale": self.log2_scale}
        return {f"{self.name}/{slot}/{key}": v for slot, group in groups.items() for key, v in group.items()}

    def restart_ema(self) -> None:
        for key, variable in self.ema.items():
            variable.assign(self.network_variables[key])

    def reset(self) -> None:
        """Zero the slots. The loss scale and the EMA are kept."""
        for variable in [self.steps, *(variable for slot in self.slots.values() for variable in slot.values())]:
            variable.assign(tf.zeros(variable.shape))

    def loss_scale(self) -> tf.Tensor | float:
        """What to multiply a loss by, so that its float16 gradients do not underflow."""
        return tf.pow(2.0, self.log2_scale) if self.scales_loss else 1.0

    def apply(self, gradients: Mapping[str, tf.Tensor], rate: tf.Tensor, ema_decay: tf.Tensor) -> tf.Tensor:
        """Update with the gradients of the scaled loss, unless one is not finite. Returns 1 if so, and else 0."""
        if self.scales_loss:
            scale = self.loss_scale()
            gradients = {key: gradient / scale for key, gradient in gradients.items()}
        finite = tf.math.is_finite(tf.add_n([tf.nn.l2_loss(gradient) for gradient in gradients.values()]))
        taken = tf.cast(finite, tf.float32)
        self.update({key: tf.where(finite, each, tf.zeros_like(each)) for key, each in gradients.items()}, rate, taken)
        for key in filter(self.ema.__contains__, gradients):
            self.ema[key].assign_sub((1 - ema_decay) * (self.ema[key] - self.weights[key]))
        self.steps.assign_add(taken)
        if self.scales_loss:
            self.log2_scale.assign_add(tf.where(finite, 0.0005, -1.0))
        return 1 - taken


class Adam(Optimizer):
    """With NVIDIA's defaults. Each copy of a variable is updated by TensorFlow's fused kernel."""

    def __init__(
        self, name: str, network: Network, beta1: float = 0.0, ema: Network | None = None, beta2: float = 0.99
    ) -> None:
        super().__init__(name, network, ema)
        self.beta1, self.beta2 = beta1, beta2
        self.first, self.second = self.zeros(self.weights), self.zeros(self.weights)
        # Without momentum, the first moment holds no history and need not be stored.
        self.slots |= {"second": self.second, "first": self.first if beta1 else {}}

    def update(self, gradients: Mapping[str, tf.Tensor], rate: tf.Tensor, taken: tf.Tensor) -> None:
        count = self.steps + 1
        scalars = {"lr": rate * taken, "beta1": 1 - taken * (1 - self.beta1), "beta2": 1 - taken * (1 - self.beta2)}
        scalars |= {"beta1_power": self.beta1**count, "beta2_power": self.beta2**count, "epsilon": tf.constant(EPSILON)}
        for key, gradient in gradients.items():
            if not self.beta1:  # The kernel computes m + (gradient - m), whose rounding would depend on the old m.
                self.first[key].assign(gradient)
            for weight, m, v in zip(*(copies(s[key]) for s in (self.weights, self.first, self.second)), strict=True):
                with tf.device(weight.device):
                    tf.raw_ops.ResourceApplyAdam(var=weight.handle, m=m.handle, v=v.handle, grad=gradient, **scalars)


def copies(variable: tf.Variable) -> tuple[tf.Variable, ...]:
    """A variable's copies on this worker's devices."""
    return getattr(variable, "values", (variable,))
