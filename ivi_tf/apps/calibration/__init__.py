"""Names for the sliders of a model, and real units such as degrees of yaw."""
