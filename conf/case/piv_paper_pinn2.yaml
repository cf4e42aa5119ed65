# @package _global_
# The PIV paper's PINN #2. docs/papers.md lists what is assumed.
defaults:
  - piv_continuity
  - override /model: piv_paper
  - override /train: piv_paper
  - _self_
