"""The encoder that ships: a small network over cues, which are a text's commonest subwords and its shapes."""
