"""The jobs that train, measure and promote a model, for any task."""
