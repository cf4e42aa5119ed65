# @package _global_
# The PIV paper's PINN #1. docs/papers.md lists what is assumed.
defaults:
  - piv
  - override /model: piv_paper
  - override /train: piv_paper
  - _self_
