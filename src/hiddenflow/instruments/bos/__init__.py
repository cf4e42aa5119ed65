"""Background-oriented schlieren: cameras that see a pattern through the flow, and the index that they show together."""
