"""Hydra configuration: `config.yaml` and the groups `case`, `fluid`, `model`, `train` and `study`."""
