"""Lecorvé et al. (2019): the shipped formality model, and the comparison of thresholds."""
