# Liquid water at atmospheric pressure.
defaults: [none, _self_]
substance: water
