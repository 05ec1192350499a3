"""Training on Spark's executors."""
