# Air at atmospheric pressure. At 20 degrees Celsius it has the espresso paper's values.
defaults: [none, _self_]
substance: air
