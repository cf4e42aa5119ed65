layers: 10
width: 150
activation: tanh
init: xavier
frequency: null
