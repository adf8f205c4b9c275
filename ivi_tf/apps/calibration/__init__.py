"""Real units, such as degrees of yaw, for a model's factors."""
