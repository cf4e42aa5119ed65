"""Hydra configuration: `config.yaml` and the groups `case`, `fluid`, `model` and `train`."""
