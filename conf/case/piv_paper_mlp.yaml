# @package _global_
# The PIV paper's MLP baseline. docs/papers.md lists what is assumed.
defaults:
  - mlp
  - override /model: piv_paper
  - override /train: piv_paper
  - _self_
