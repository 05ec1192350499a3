"""The cross-lingual CNN of Laippala et al. (2019), its word vectors and its experiments."""
