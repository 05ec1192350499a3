"""Spark itself: its session, what it needs of a machine, getting things to executors, and progress."""
