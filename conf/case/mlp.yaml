# @package _global_
# No physics: the network interpolates what was measured.
equations: {}
