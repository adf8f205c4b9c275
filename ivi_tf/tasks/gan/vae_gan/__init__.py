"""The recipe of `ivi_fast`: learn to reconstruct, then sharpen against a discriminator (Larsen et al. 2016)."""
