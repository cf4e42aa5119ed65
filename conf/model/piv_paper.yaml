layers: 10
width: 96
activation: sin
init: xavier  # assumed
frequency: null
