"""Each paper's experiments, and the recipes that only its task has."""
