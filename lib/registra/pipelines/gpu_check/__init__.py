"""`check-gpu`: everything that can run on a GPU, compared with the CPU and timed. It needs no Spark and no download."""
