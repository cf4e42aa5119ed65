# @package _global_
# The recipe of Cai et al. for the flow over an espresso cup. docs/papers.md lists what is assumed.
defaults:
  - bos
  - override /fluid: air
  - override /model: espresso_paper
  - override /train: paper
  - _self_

scales: {length: 0.065, velocity: 0.1}
train: {data_weight: 100, schedule: constant, max_epochs: 120}
