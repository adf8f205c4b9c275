"""A whole architecture in one file: two dense layers for each network."""

import tensorflow as tf

from ivi_tf.networks.architectures import Architecture
from ivi_tf.networks.discriminator import DiscriminatorOutput
from ivi_tf.networks.layers import Dense, Network, leaky_relu

HIDDEN = 64


class ToyGenerator(Network):
    def __init__(self, layout, rng, dtype):
        super().__init__(dtype)
        self.shape = (layout.resolution, layout.resolution, layout.channels)
        self.parts["In"] = Dense(layout.latent_size + layout.rho_size, HIDDEN, rng=rng)
        self.parts["Out"] = Dense(HIDDEN, layout.resolution**2 * layout.channels, gain=0.3, rng=rng)

    def call(self, latents, rho):
        hidden = leaky_relu(self.parts["In"](tf.concat([latents, rho], 1)))
        return tf.reshape(self.parts["Out"](hidden), [-1, *self.shape])


class ToyDiscriminator(Network):
    def __init__(self, layout, rng, dtype):
        super().__init__(dtype)
        self.heads = (1, layout.label_size, layout.auxiliary_size)
        self.parts["In"] = Dense(layout.resolution**2 * layout.channels, HIDDEN, rng=rng)
        self.parts["Out"] = Dense(HIDDEN, sum(self.heads), gain=1.0, rng=rng)

    def call(self, images, labels, batches=1):
        hidden = leaky_relu(self.parts["In"](tf.reshape(images, [-1, self.parts["In"].fan_in])))
        score, logits, auxiliary = tf.split(self.parts["Out"](hidden), self.heads, 1)
        return DiscriminatorOutput(score[:, 0], logits, auxiliary)


TOY = Architecture(ToyGenerator, ToyDiscriminator)
