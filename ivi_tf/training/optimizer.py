"""Adam as NVIDIA's progressive GAN uses it, with loss scaling and a moving average of the weights."""

from collections.abc import Mapping

import tensorflow as tf

from ivi_tf.networks.layers import Network

BETA2, EPSILON = 0.99, 1e-8


class Adam:
    """Keras' optimisers cannot skip an update across replicas. This one is called outside the replicas, with their
    mean gradients, and updates each copy of a variable with TensorFlow's fused kernel."""

    def __init__(
        self,
        name: str,
        network: Network,
        beta1: float = 0.0,
        average: Network | None = None,  # A copy of the network that follows it slowly.
    ) -> None:
        self.name, self.beta1 = name, beta1
        self.network_variables = network.named_variables()
        self.weights = {key: variable for key, variable in self.network_variables.items() if variable.trainable}
        self.first, self.second = (
            {key: tf.Variable(tf.zeros(v.shape), trainable=False) for key, v in self.weights.items()} for _ in range(2)
        )
        self.average = average.named_variables() if average is not None else {}
        for key, variable in self.average.items():
            variable.assign(self.network_variables[key])
        self.steps = tf.Variable(0.0, trainable=False)
        self.scales_loss = network.compute_dtype == "float16"
        self.log2_scale = tf.Variable(16.0, trainable=False)

    def state(self) -> dict[str, tf.Variable]:
        """The network's variables and the optimiser's own. Without momentum, the first moment holds no history."""
        groups = {"weight": self.network_variables, "average": self.average, "second": self.second}
        groups |= {"first": self.first if self.beta1 else {}, "own": {"steps": self.steps, "scale": self.log2_scale}}
        return {f"{self.name}/{slot}/{key}": v for slot, group in groups.items() for key, v in group.items()}

    def reset(self) -> None:
        """Forget the moments. The loss scale is kept."""
        for variable in [self.steps, *self.first.values(), *self.second.values()]:
            variable.assign(tf.zeros(variable.shape))

    def loss_scale(self) -> tf.Tensor | float:
        """What to multiply a loss by, so that its float16 gradients do not underflow."""
        return tf.pow(2.0, self.log2_scale) if self.scales_loss else 1.0

    def apply(self, gradients: Mapping[str, tf.Tensor], rate: tf.Tensor, smoothing: tf.Tensor) -> tf.Tensor:
        """Update with the gradients of the scaled loss, unless one is not finite. Returns 1 if so, and else 0."""
        if self.scales_loss:
            scale = self.loss_scale()
            gradients = {key: gradient / scale for key, gradient in gradients.items()}
        finite = tf.math.is_finite(tf.add_n([tf.nn.l2_loss(gradient) for gradient in gradients.values()]))
        taken, count = tf.cast(finite, tf.float32), self.steps + 1
        # A skipped update is one with no rate and no decay, which spares a conditional.
        scalars = {"lr": rate * taken, "beta1": 1 - taken * (1 - self.beta1), "beta2": 1 - taken * (1 - BETA2)}
        scalars |= {"beta1_power": self.beta1**count, "beta2_power": BETA2**count, "epsilon": tf.constant(EPSILON)}
        for key, gradient in gradients.items():
            usable = tf.where(finite, gradient, tf.zeros_like(gradient))
            if not self.beta1:  # The kernel moves it towards the gradient, which rounding would let the past into.
                self.first[key].assign(usable)
            for weight, m, v in zip(*(_copies(s[key]) for s in (self.weights, self.first, self.second)), strict=True):
                with tf.device(weight.device):
                    tf.raw_ops.ResourceApplyAdam(var=weight.handle, m=m.handle, v=v.handle, grad=usable, **scalars)
            if self.average:
                self.average[key].assign_sub((1 - smoothing) * (self.average[key] - self.weights[key]))
        self.steps.assign_add(taken)
        if self.scales_loss:
            self.log2_scale.assign_add(tf.where(finite, 0.0005, -1.0))
        return 1 - taken


def _copies(variable: tf.Variable) -> tuple[tf.Variable, ...]:
    """A variable's copies on this worker's devices."""
    return getattr(variable, "values", (variable,))
